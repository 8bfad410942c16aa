/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The build-id cache: copies of sampled binaries in DIR/images, by identity.
 *
 * A run of one command or process keeps all of its binaries, as they are likely to be rebuilt.  A
 * whole-system collector keeps those that a report will not find at their paths: ones that have
 * been rebuilt, upgraded or deleted, or that run under another root or from memory.
 *
 * Nobody says when a file is about to go, so we hold the sampled ones open and look at each flush.
 * A descriptor is enough, unless the file is overwritten in place.  That happens to files that
 * someone is working on, so of those that are fresh and small we hold a nameless copy instead.
 */
#ifndef TALLY_DAEMON_IMAGES_BUILDID_CACHE_H
#define TALLY_DAEMON_IMAGES_BUILDID_CACHE_H

#include "daemon/images/image.h"
#include "libdb/session/writer.h"

#define BUILDID_CACHE_FULL                                                                         \
	"the quota for kept files is used up; remove saved sessions, or raise --max-size"

struct buildid_cache {
	const struct session *session; /* NULL to keep nothing */
	bool keeps_all;
	struct list arrived; /* since buildid_cache_work() */
	struct list held;    /* least recently sampled first */
	size_t count, max_count;
	uint64_t spare_bytes, max_spare_bytes; /* in nameless copies */
	uint64_t swept_at;		       /* 0 if there may be more to sweep at once */
	bool said_full;
};

void buildid_cache_init(struct buildid_cache *k);

/* With "wears", the session is on flash, and nothing is copied in case. */
void buildid_cache_open(struct buildid_cache *k, const struct session *session, size_t max_open,
			bool keeps_all, bool wears);

/* Whether a file was written, or copied to its place, within the last day. */
bool buildid_cache_is_fresh(const struct buildid_cache *k, const char *path, const struct stat *st);

/* For a file that has just been identified as the image.  Borrows fd, and copies nothing. */
void buildid_cache_hold(struct buildid_cache *k, struct image *image, int fd,
			struct file_slice slice);

/* After each drain: makes the nameless copies, and room to hold more files. */
void buildid_cache_work(struct buildid_cache *k, struct db_pause pause);

/* Before each flush: copies what is to be kept, and lets go of what is no longer sampled. */
void buildid_cache_check(struct buildid_cache *k, struct db_pause pause);

/* Removes the kept files that neither a session nor an image in this table needs. */
void buildid_cache_sweep(const struct buildid_cache *k, const struct htable *images);

/* Sweeps, unless that was done a moment ago.  Returns whether it has. */
bool buildid_cache_make_room(struct buildid_cache *k, const struct htable *images);

void buildid_cache_close(struct buildid_cache *k);

#endif
