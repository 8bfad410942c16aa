/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/kernel.h"

#include "libdb/cache/kept.h"
#include "libdb/cache/symfile.h"
#include "libutil/os/log.h"
#include "report/base/memory.h"
#include "report/symbols/elfsyms.h"
#include "report/symbols/listed.h"

/* How the functions of one list fare in another. */
struct comparison {
	size_t agreeing, differing, absent;
};

static struct comparison compare(const struct image *these, const struct image *those,
				 bool only_global)
{
	struct comparison c = { 0 };

	for (size_t i = 0; i < these->symbols.count; i++) {
		const struct symbol *ours = &these->symbols.symbols[i], *theirs;
		uint64_t address = ours->start - these->origin + those->origin;

		if ((only_global && ours->rank != SYMBOL_GLOBAL) || !*ours->name)
			continue;
		theirs = symtab_find(&those->symbols, address);
		if (!theirs)
			c.absent++;
		else if ((theirs->start | 1) == (address | 1))
			c.agreeing++;
		else
			c.differing++;
	}
	return c;
}

/* A list has no sizes, so one that leaves functions out gives their samples to the neighbours. */
static int check_against_kept(const struct image *image, const char *path, struct errmsg *err)
{
	struct image kept = { .recorded = image->recorded, .session_dir = image->session_dir };
	struct comparison ours, theirs;

	if (!listed_load_kept(&kept))
		return 0;
	ours = compare(image, &kept, true);
	theirs = compare(&kept, image, false);
	image_unload(&kept);
	if (ours.differing > ours.agreeing / 100)
		return errmsg_set(err, -EINVAL,
				  "%s does not match the kallsyms of the kernel that was "
				  "sampled; give that kernel's own file",
				  path);
	/* Init code, which a map may well leave out, is less than this. */
	if (theirs.differing > theirs.agreeing / 100 || theirs.absent > theirs.agreeing / 4)
		return errmsg_set(err, -EINVAL,
				  "%s lacks %zu of the kernel's functions; give a whole System.map",
				  path, theirs.differing + theirs.absent);
	return 0;
}

static const char *origin_name(const struct image *image)
{
	return image_anchor(image) ? image_anchor(image) : "_stext";
}

static int read_vmlinux(struct image *image, struct errmsg *err)
{
	const struct db_image *recorded = &image->recorded;
	const struct object *object = image->object;

	if (object->id.kind == ELFID_BUILD_ID && recorded->id.kind == ELFID_BUILD_ID
		    ? !elfid_equal(&object->id, &recorded->id)
		    : !object_contains(object, recorded->version))
		return errmsg_set(
			err, -EINVAL,
			"%s is not the kernel that was sampled; give that kernel's own file",
			object->path);
	elfsyms_value(object, origin_name(image), &image->origin);
	elfsyms_add(&image->symbols, object, object);
	return 0;
}

static int load_file(struct image *image, const char *path, struct errmsg *err)
{
	int result;

	image->object = object_open(path, &result);
	if (image->object)
		result = read_vmlinux(image, err);
	else if (result == -ENOEXEC)
		result = listed_load_map(image, path, err);
	else
		errmsg_file(err, result, "cannot read the kernel image %s", path);
	if (result == 0 && !image->origin)
		result = errmsg_set(err, -EINVAL,
				    "%s gives no address for %s; give an unstripped vmlinux or "
				    "a whole System.map",
				    path, origin_name(image));
	if (result == 0 && !image->object)
		result = check_against_kept(image, path, err);
	if (result < 0)
		image_unload(image);
	else if (!image->object)
		image->map_path = memory_intern(path);
	if (result < 0 || (image->recorded.flags & DB_IMAGE_ABSOLUTE))
		image->origin = 0;
	return result;
}

/* The session has no list until its first flush, or if there is no room for one. */
static bool load_running(struct image *image)
{
	struct errmsg ignored;
	struct elfid id;

	if (elfid_of_running_kernel(&id) && elfid_equal(&id, &image->recorded.id) &&
	    listed_load_map(image, "/proc/kallsyms", &ignored) == 0 && image->origin)
		return true;
	image_unload(image);
	image->origin = 0;
	return false;
}

void kernel_load(struct image *image, const struct search *search)
{
	const struct db_image *recorded = &image->recorded;
	const char *path = search->vmlinux ? search->vmlinux : recorded->symbols;
	struct errmsg err = { "" }, ignored;
	bool kept;

	if (recorded->flags & DB_IMAGE_HIDDEN) {
		log_line("warning: no names for the kernel, which hid its addresses from the "
			 "collector; "
			 "record as root, or lower kernel.kptr_restrict");
		return;
	}
	/* An archive holds the file that it was made with. */
	if (!search->vmlinux &&
	    (load_file(image, image_kept_path(image, KEPT_BINARY), &ignored) == 0 ||
	     load_file(image, image_kept_path(image, KEPT_TEXT_MAP), &ignored) == 0 ||
	     (recorded->flags & DB_IMAGE_UNNAMED)))
		return;
	if (*path && !search->vmlinux)
		path = image_under_root(search, path);
	if (*path && load_file(image, path, &err) == 0)
		return;
	kept = listed_load_kept(image);
	/* The live view asks for all, and a command's list has only those of its last flush. */
	if (kept && search->is_live && symfile_is_partial(image->list)) {
		image_unload(image);
		kept = load_running(image) || listed_load_kept(image);
	}
	kept = kept || load_running(image);
	if (recorded->flags & DB_IMAGE_ABSOLUTE)
		image->origin = 0;
	if (*err.text)
		log_line("warning: %s%s", err.text,
			 kept ? " (using the kallsyms kept in the session)" : "");
	else if (!kept)
		log_line("warning: no names for the kernel, as the session has no copy of its "
			 "kallsyms; "
			 "give --vmlinux=FILE with its vmlinux or System.map");
}
