/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An image as a report sees it: what was recorded, and the names that can be found for it. */
#ifndef TALLY_REPORT_SYMBOLS_IMAGE_H
#define TALLY_REPORT_SYMBOLS_IMAGE_H

#include "libdb/cache/kept.h"
#include "libdb/format/record.h"
#include "libutil/base/intern.h"
#include "report/symbols/jitcode.h"
#include "report/symbols/object.h"
#include "report/symbols/symtab.h"

/* Where to look for binaries. */
struct search {
	const char *root;     /* the target's root file system, or NULL */
	struct strlist dirs;  /* searched in depth, by base name */
	struct strlist files; /* that the user has named, and that may be copies of images */
	const char *vmlinux;  /* in place of what was recorded, or NULL */
	bool verbose;
	bool is_live;	     /* samples are still coming, from this machine */
	bool splits_unnamed; /* gives a symbol to each function that has only unwind information */
};

/* Its strings are interned. */
struct image {
	struct hnode node;
	struct db_image recorded;
	const char *name;	 /* for anonymous code, with its process and range */
	const char *session_dir; /* the first that it was seen in */
	const char *root;	 /* the archive that it is from, or NULL */
	size_t serial;
	uint64_t region_start, region_end; /* for anonymous code */

	/* While it is being loaded: the only offsets that will be looked up, rising; or NULL. */
	const uint64_t *wanted;
	size_t wanted_count;

	size_t location_count; /* in its profile */
	bool loaded, is_folding_marked;
	struct symtab symbols;
	struct jitcode jit;
	const char *family; /* in a differential of time, what its functions are paired within */
	/* Any of these may be NULL. */
	struct object *object; /* holds its code */
	struct object *debug;
	struct object *mini;	/* MiniDebugInfo */
	struct object *shared;	/* dwz's supplementary file */
	struct object *package; /* of split DWARF */
	const char *map_path;	/* the System.map that the kernel's names are from, or NULL */
	struct intern_set inlined;
	uint64_t origin; /* for the kernel, the address of offset 0 */
	struct cursor
		list; /* the session's list of its symbols, mapped, if they borrow from that */
};

static inline bool image_is_kernel(const struct image *image)
{
	return image->recorded.kind == DB_IMAGE_KERNEL || image->recorded.kind == DB_IMAGE_MODULE;
}

/*
 * Whether it is a binary that has been looked for, and of which the build that ran was not found.
 */
static inline bool image_is_missing(const struct image *image)
{
	return image->loaded && image->recorded.kind == DB_IMAGE_FILE && !image->object;
}

/* For a kernel: the symbol that its offsets count from, if that is not _stext; or NULL. */
const char *image_anchor(const struct image *image);

/* The object that has its DWARF, or NULL. */
struct object *image_dwarf_object(const struct image *image);

/* One symbol for all the places where a function was inlined or generated.  name is interned. */
struct symbol *image_inlined(struct image *image, const char *name, struct source_line declared,
			     uint64_t address);

/* The address that the symbols have for a recorded offset.  False if they have none. */
bool image_address(const struct image *image, uint64_t offset, uint64_t *address);

/* The path of something that the collector kept for it; interned. */
const char *image_kept_path(const struct image *image, enum kept_kind kind);

/* The path as it is, or under the target's root; interned. */
const char *image_under_root(const struct search *search, const char *path);

/* Whether the file has the image's identity. */
bool image_is_file(const struct db_image *recorded, const char *path);

void image_unload(struct image *image);

#endif
