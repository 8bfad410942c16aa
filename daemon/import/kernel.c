/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/import/kernel.h"

#include "daemon/images/kernel/running.h"
#include "daemon/import/files.h"
#include "libutil/os/path.h"

/* perf names the kernel's mapping by this and a symbol, and gives its address as the offset. */
#define KERNEL_NAME "[kernel.kallsyms]"
#define USUAL_ANCHOR "_text"

struct anchor_search {
	const char *name;
	uint64_t anchor, origin;
};

static bool find_anchor(void *context, const struct symlist_entry *entry)
{
	struct anchor_search *search = context;

	if (strcmp(entry->name, search->name) == 0)
		search->anchor = entry->address & ~UINT64_C(1);
	search->origin = search->origin ? search->origin : symlist_origin(entry);
	return !search->anchor || !search->origin;
}

/* If the list has the anchor, takes it for the kernel's symbols and moves *text on to _stext. */
static bool try_symbols(struct recorded_kernel *k, const char *path, const char *anchor,
			uint64_t *text)
{
	struct anchor_search search = { .name = anchor };

	if (path)
		running_kernel_symbols(path, find_anchor, &search);
	if (!search.anchor || !search.origin || !(k->symbols = strdup(path)))
		return false;
	*text += search.origin - search.anchor;
	return true;
}

static bool find_symbols(struct recorded_kernel *k, struct elfid *id, const char *anchor,
			 uint64_t *text)
{
	char *cached = files_cached_path(id, "kallsyms");
	bool found = try_symbols(k, cached, anchor, text);
	struct running_kernel running;

	free(cached);
	if (found)
		return true;
	running_kernel_read(&running);
	if (!id->size && k->recording->is_local)
		*id = running.id;
	return elfid_equal(id, &running.id) && try_symbols(k, KALLSYMS_PATH, anchor, text);
}

/* Without its symbols the distance to _stext is not known, so offsets count from perf's anchor. */
static bool map_kernel(struct recorded_kernel *k, const struct region *region,
		       const struct elfid *id)
{
	const char *anchor = region->file.path + strlen(KERNEL_NAME);
	struct db_image description = image_describe(k->kernel->image);
	uint64_t text = region->offset & ~UINT64_C(1);
	char banner[128], sections[64];
	struct image *image;

	anchor = *anchor ? anchor : USUAL_ANCHOR;
	snprintf(banner, sizeof(banner), "Linux version %s ", k->recording->header.release);
	snprintf(sections, sizeof(sections), "0 %.32s\n", anchor);
	description.id = *id;
	description.version = banner;
	description.flags &= DB_IMAGE_UNNAMED;
	if (!text)
		description.flags |= DB_IMAGE_ABSOLUTE | DB_IMAGE_HIDDEN;
	else if (!find_symbols(k, &description.id, anchor, &text))
		description.sections = sections;
	if (!(image = image_find(k->kernel->image->table, &description)))
		return false;
	image_put(k->kernel->image);
	k->kernel->image = image;
	k->kernel->text = text;
	k->is_mapped = true;
	return true;
}

/* perf gives the path of the module's file, or else its name in brackets. */
static bool map_module(struct recorded_kernel *k, const struct region *region,
		       const struct elfid *id)
{
	const char *file = path_base(region->file.path) + (*region->file.path == '[');
	struct modules *modules = &k->kernel->modules;
	struct db_image description = { .kind = DB_IMAGE_MODULE,
					.id = *id,
					.version = k->recording->header.release };
	struct module *module;
	char name[sizeof(module->name)];

	if (modules->count == RECORDED_KERNEL_MAX_MODULES || !region->start ||
	    (image_describe(k->kernel->image).flags & DB_IMAGE_UNNAMED))
		return true;
	snprintf(name, sizeof(name), "/%.*s", (int)strcspn(file, ".]"), file);
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	description.name = name;
	module = modules_add_recorded(modules, name + 1, region->start, region->end);
	return module && (module->image = image_find(k->kernel->image->table, &description));
}

bool recorded_kernel_map(struct recorded_kernel *k, const struct region *region,
			 const struct elfid *id)
{
	const char *path = region->file.path;
	bool is_kernel = text_starts_with(path, KERNEL_NAME);
	const struct elfid *listed =
		header_build_id(&k->recording->header, is_kernel ? KERNEL_NAME : path);

	id = id->size || !listed ? id : listed;
	if (is_kernel)
		return k->is_mapped || map_kernel(k, region, id);
	return (*path != '[' && !strstr(path, ".ko")) || map_module(k, region, id);
}

void recorded_kernel_keep(const struct recorded_kernel *k, const struct session *session)
{
	if (k->symbols && k->kernel->image->counted)
		kernel_keep_list(k->kernel, k->symbols, session);
}

void recorded_kernel_free(struct recorded_kernel *k)
{
	free(k->symbols);
}
