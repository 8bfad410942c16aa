/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What processes map: files, anonymous memory and the vdso.
 *
 * The kernel names a file by path and inode, which say nothing of its contents.  So a binary is
 * tied to an image only when it is first sampled, by reading its identity from the very file that
 * was mapped.  If that can no longer be reached, or has been written since, the samples go to an
 * image with the path and no identity, for which no report will give names.
 */
#ifndef TALLY_DAEMON_IMAGES_BINARY_H
#define TALLY_DAEMON_IMAGES_BINARY_H

#include "daemon/images/buildid_cache.h"
#include "daemon/images/hasher.h"
#include "daemon/images/image.h"
#include "libutil/elf/rawelf.h"
#include "libutil/os/procfs.h"

struct binaries {
	struct htable table;
	struct list idle; /* unreferenced, least recently used first */
	size_t idle_count;
	uint64_t met;	/* how many have been added, or found to have been rewritten */
	bool has_fresh; /* one was written lately, and so may well be written again */
	bool local;	/* they are mapped by this machine's processes */
	struct hasher hasher;
	struct htable *images;
	const struct strlist *filter;
	struct buildid_cache cache;
};

struct binary {
	struct hnode node;
	struct binaries *set;
	struct list idle;
	unsigned refs;

	enum db_image_kind kind;
	bool listed;	       /* by the image filter */
	bool may_be_generated; /* a file in memory, such as JITs map twice */
	uint64_t device, inode;
	uint32_t generation;

	/* For a library that is mapped from within a zip: that, as a reference, and where it is. */
	struct binary *archive;
	struct file_slice slice;

	/* What the file held from valid_from to checked_at, on the monotonic clock. */
	struct image *image;
	uint64_t valid_from, checked_at;
	uint64_t unsure_from; /* from here to valid_from, the file's coarse time cannot tell */
	bool is_racy;	      /* it was read so soon after a write that another would not show */
	int64_t ctime_ns, mtime_ns;
	off_t size;
	dev_t seen_device; /* as stat() gives it; 0 if that might stall */

	/* See binary_set_recorded(). */
	bool is_recorded;
	const char *copy;

	char path[];
};

/* Where and when a binary was seen to run. */
struct mapping_use {
	uint32_t tid;
	uint64_t start, end; /* of the mapping; 0 if not known */
	uint64_t mapped_at, sampled_at;
	bool ask_again; /* set if the answer holds only for this sample */
};

void binaries_init(struct binaries *set, struct htable *images, const struct strlist *filter);
void binaries_free(struct binaries *set);

/* These return a new reference, or NULL when memory runs out. */
struct binary *binary_find(struct binaries *set, const struct file_ref *file);
struct image *binary_image(struct binary *binary, struct mapping_use *seen);

/* The member at an offset of a zip, named "ZIP!/MEMBER", as a new reference; or NULL. */
struct binary *binary_find_member(struct binary *zip, uint64_t offset,
				  const struct mapping_use *seen);

/*
 * For a binary that ran at another time or place: makes this its image for good.  "copy" is the
 * path of a file that holds the image, and is borrowed; or NULL.  False if memory runs out.
 */
bool binary_set_recorded(struct binary *binary, const struct db_image *image, const char *copy);

/* What the kernel knows it as. */
static inline const struct binary *binary_file(const struct binary *binary)
{
	return binary->archive ? binary->archive : binary;
}

/* For one that may be generated: finds out, and neither identifies nor keeps it. */
void binary_resolve_kind(struct binary *binary, const struct mapping_use *seen);

/* The image, for a file that is known to have this ctime; NULL if it would have to be read. */
struct image *binary_image_if_unchanged(struct binary *binary, int64_t ctime_ns);

/* Whether the file still holds the image, by one stat().  They differ where that cannot tell. */
bool binary_surely_holds(const struct binary *binary, const struct image *image);
bool binary_may_hold(const struct binary *binary, const struct image *image);

/* The image that has its path and no identity. */
struct image *binary_image_unidentified(const struct binary *binary);

/* Sets the descriptor, or the memory from malloc(), from which an image of it can be read. */
bool binary_open(const struct binary *binary, const struct image *image,
		 const struct mapping_use *seen, struct rawelf *elf);

/* These take NULL. */
struct binary *binary_get(struct binary *binary);
void binary_put(struct binary *binary);

#endif
