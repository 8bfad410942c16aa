/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/locate.h"

#include "libdb/cache/kept.h"
#include "libutil/elf/modname.h"
#include "libutil/os/log.h"
#include "libutil/os/path.h"
#include "report/base/memory.h"
#include "report/symbols/debuginfod.h"
#include "report/symbols/elfsyms.h"
#include "report/symbols/index.h"

struct hunt {
	const struct image *image;
	const struct search *search;
	locate_objection *module_objection;
	struct object *best;
	int merit;
	const char *trouble; /* with the first file that was there but would not do */
};

enum {
	MERIT_CODE = 1,
	MERIT_SYMBOLS,
	MERIT_LINES
};

static int merit_of(const struct object *object)
{
	return object_has_dwarf(object)	    ? MERIT_LINES
	       : elfsyms_has_symtab(object) ? MERIT_SYMBOLS
					    : MERIT_CODE;
}

static const char *objection(const struct hunt *hunt, struct object *object)
{
	const struct image *image = hunt->image;

	if (image->recorded.kind == DB_IMAGE_MODULE)
		return hunt->module_objection(image, object);
	if (!elfid_equal(&object->id, &image->recorded.id))
		return LOCATE_OTHER_BUILD;
	return object_has_code(object) ? NULL : "damaged, or only debug information";
}

/* Returns true once there is no need to look further. */
static bool try_path(void *context, const char *path)
{
	struct hunt *hunt = context;
	int error;
	struct object *object = object_open(path, &error);
	const char *fault = object		? objection(hunt, object)
			    : error == -ENOEXEC ? "not an ELF file"
						: strerror(-error);

	if (hunt->search->verbose)
		log_line("%s: trying %s: %s", hunt->image->name, path, fault ? fault : "found");
	if (fault && error != -ENOENT && !hunt->trouble)
		hunt->trouble = memory_intern_printf("%s: %s", path, fault);
	if (!fault && merit_of(object) > hunt->merit) {
		object_close(hunt->best);
		hunt->best = object;
		hunt->merit = merit_of(object);
	} else {
		object_close(object);
	}
	return hunt->merit == MERIT_LINES;
}

static bool try_image_path(struct hunt *hunt, const char *name, bool module)
{
	const struct strlist *dirs = &hunt->search->dirs;

	for (size_t i = 0; i < dirs->count; i++)
		if (index_search(dirs->items[i], name, module, try_path, hunt))
			return true;
	return false;
}

static void hunt_file(struct hunt *hunt)
{
	const struct search *search = hunt->search;
	const char *path = hunt->image->recorded.name;

	if (try_path(hunt, image_under_root(search, path)) ||
	    try_image_path(hunt, path_base(path), false))
		return;
	for (size_t i = 0; i < search->files.count; i++)
		if (image_is_file(&hunt->image->recorded, search->files.items[i]) &&
		    try_path(hunt, search->files.items[i]))
			return;
	/* Also where the file at the path has been stripped since. */
	try_path(hunt, image_kept_path(hunt->image, KEPT_BINARY));
	/* A sysroot often has in /usr/lib what the target has in /lib. */
	if (!hunt->best && search->root)
		index_search(search->root, path_base(path), false, try_path, hunt);
	if (!hunt->best && (path = debuginfod_fetch(&hunt->image->recorded.id,
						    DEBUGINFOD_EXECUTABLE, search->verbose)))
		try_path(hunt, path);
}

struct object *locate_binary(const struct image *image, const struct search *search,
			     const char **trouble)
{
	struct hunt hunt = { .image = image, .search = search };

	if (image->recorded.kind != DB_IMAGE_FILE) {
		if (image->recorded.id.size)
			try_path(&hunt, image_kept_path(image, KEPT_BINARY));
	} else if (!image->recorded.id.size) {
		log_line("warning: no names for %s: it was not an ELF file, or was changed or gone "
			 "before the collector could read it",
			 image->name);
	} else {
		hunt_file(&hunt);
		if (!hunt.best)
			log_line("warning: no names for %s (%s); put the build that ran under "
				 "--root or "
				 "--image-path",
				 image->name, hunt.trouble ? hunt.trouble : "not found");
	}
	*trouble = hunt.trouble;
	return hunt.best;
}

struct object *locate_module(const struct image *image, const struct search *search,
			     locate_objection *module_objection, const char **trouble)
{
	struct hunt hunt = { .module_objection = module_objection,
			     .image = image,
			     .search = search };
	const char *name = path_base(image->name), *release = image->recorded.version;
	bool done = false;

	for (size_t i = 0; !done && i < search->files.count; i++)
		done = modname_matches(search->files.items[i], name, false) &&
		       try_path(&hunt, search->files.items[i]);
	done = done || try_image_path(&hunt, name, true) ||
	       index_search(image_under_root(
				    search,
				    memory_intern_printf("/usr/lib/debug/lib/modules/%s", release)),
			    name, true, try_path, &hunt);
	if (!done && !hunt.best)
		index_search(
			image_under_root(search, memory_intern_printf("/lib/modules/%s", release)),
			name, true, try_path, &hunt);
	if (!hunt.best && search->root)
		index_search(search->root, name, true, try_path, &hunt);
	*trouble = hunt.trouble;
	return hunt.best;
}
