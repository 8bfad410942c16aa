/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/images/kernel/kernel.h"

#include "daemon/images/kernel/module_image.h"
#include "daemon/images/kernel/running.h"
#include "libdb/cache/kept.h"
#include "libutil/os/log.h"
#include "libutil/os/path.h"

/* Distances from the start of the kernel's text, whose end would take long to find out. */
#define SURELY_NO_MODULE (1 << 20)
#define LIKELY_NO_MODULE (32 << 20)

static const char *image_name(const struct settings *settings)
{
	if (settings->no_vmlinux)
		return "/no-vmlinux";
	return settings->vmlinux && strstr(path_base(settings->vmlinux), "vmlinux")
		       ? settings->vmlinux
		       : "vmlinux";
}

static bool is_listed(const struct strlist *filter, const struct db_image *image)
{
	char *file = image->symbols ? path_resolve(image->symbols) : NULL;
	bool listed = strlist_has(filter, "vmlinux") || strlist_has(filter, image->name) ||
		      (file && strlist_has(filter, file));

	free(file);
	return listed;
}

bool kernel_init(struct kernel *k, struct htable *images, const struct settings *settings,
		 const struct strlist *filter, bool running)
{
	struct db_image description = { .kind = DB_IMAGE_KERNEL,
					.name = image_name(settings),
					.symbols = settings->vmlinux };
	struct running_kernel kernel = { 0 };

	if (running)
		running_kernel_read(&kernel);
	*k = (struct kernel){ .text = kernel.text ? kernel.text : settings->kernel_start };
	if (settings->kernel_start && settings->kernel_start != k->text)
		log_line("ignoring the kernel range %" PRIx64 ",%" PRIx64
			 ": this kernel's text starts at %" PRIx64,
			 settings->kernel_start, settings->kernel_end, k->text);
	description.id = kernel.id;
	description.version = kernel.banner;
	if (!k->text)
		description.flags |= DB_IMAGE_ABSOLUTE | (kernel.has_symbols ? DB_IMAGE_HIDDEN : 0);
	if (settings->no_vmlinux)
		description.flags |= DB_IMAGE_UNNAMED;
	k->listed = is_listed(filter, &description);
	k->image = image_find(images, &description);
	k->has_symbols = running && !settings->no_vmlinux && !(description.flags & DB_IMAGE_HIDDEN);
	/* As in OProfile, --no-vmlinux leaves the modules with the kernel. */
	modules_init(&k->modules, filter, running && !settings->no_vmlinux);
	return k->image;
}

void kernel_free(struct kernel *k)
{
	if (BPF_IS_BUILT)
		sampled_symbols_close(&k->sampled);
	modules_free(&k->modules);
	image_put(k->image);
	k->image = NULL;
}

bool kernel_take_offsets(struct kernel *k)
{
	struct db_image description = image_describe(k->image);
	struct image *image;

	description.flags &= DB_IMAGE_UNNAMED;
	image = image_find(k->image->table, &description);
	if (!image)
		return false;
	kernel_free(k);
	k->image = image;
	return true;
}

struct kernel_place kernel_place(struct kernel *k, uint64_t address, uint64_t time)
{
	struct kernel_place place = { .offset = address - k->text, .listed = k->listed };
	struct modules *modules = &k->modules;

	if (k->text && place.offset < SURELY_NO_MODULE)
		return place;
	if (modules->watching && time > modules->looked_at)
		modules_look(modules, false);
	place.module = modules_find(modules, address, time, &place.offset);
	/* Nothing announces a module that is still running its init code. */
	if (!place.module && modules->watching && time > modules->listed_at &&
	    !(k->text && place.offset < LIKELY_NO_MODULE)) {
		modules_look(modules, true);
		place.module = modules_find(modules, address, time, &place.offset);
	}
	if (place.module)
		place.listed = place.module->listed;
	return place;
}

struct image *kernel_image_of(struct kernel *k, struct kernel_place place,
			      const struct session *session)
{
	if (!place.module) {
		sampled_symbols_note(&k->sampled, place.offset);
		return k->image;
	}
	if (!place.module->image)
		place.module->image = module_image(place.module, k->image->table, session);
	return place.module->image;
}
