/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads a session as it was at one commit, a block at a time.
 *
 * It takes no lock, so it can hold up no collector.  A reset or a compaction may therefore remove a
 * file before it has been read.  That gives -ESTALE, and the caller starts again with a new
 * snapshot.  Damage is no error: it costs only the blocks that it touches, and is listed.
 */
#ifndef TALLY_LIBDB_SESSION_READER_H
#define TALLY_LIBDB_SESSION_READER_H

#include "libdb/format/block.h"
#include "libdb/format/commit.h"
#include "libdb/format/counts.h"
#include "libdb/format/timeline.h"

#define DB_READ_ATTEMPTS 100

struct db_file {
	struct commit_file entry;
	struct db_image image; /* if it is an image's, once those have been read */
	struct buf record;     /* holds the image's strings */
	bool damaged;
};

static inline bool db_file_is_image(const struct db_file *file)
{
	return file->entry.key >> 63;
}

struct db_snapshot {
	char *path;
	int dir, commit; /* descriptors, which keep their inode numbers from being reused */
	bool committed;	 /* false if nothing ever was */
	uint64_t flush;
	struct stats totals;
	uint64_t bytes; /* in its files */
	struct db_file *files;
	uint32_t *by_key; /* their indexes, by rising key */
	size_t file_count;
	struct db_run *runs;
	struct buf *run_records; /* hold their strings */
	size_t run_count;
	struct db_window *windows;
	size_t window_count;
	struct block_filter filter; /* the caller may set it, for db_snapshot_scan() */
	struct strlist damage;	    /* a sentence for each damaged file */
};

/*
 * Reads the commit record and the journal of the session in a folder, and with "images" the record
 * of each image.  One that does not exist is empty.  db_snapshot_close() is needed in any case.
 */
int db_snapshot_open(struct db_snapshot *s, const char *path, bool images, struct errmsg *err);
void db_snapshot_close(struct db_snapshot *s);

/* Returns 0 to go on, 1 to stop, -EILSEQ for a block that makes no sense, or -ENOMEM. */
typedef int db_block_taker(void *context, int type, struct cursor payload);

/* Passes on the intact blocks of one file. */
int db_snapshot_scan(struct db_snapshot *s, struct db_file *file, db_block_taker *take,
		     void *context, struct errmsg *err);

/* A file that has the record of the image with this key, or NULL. */
const struct db_file *db_snapshot_find(const struct db_snapshot *s, uint64_t key);

/* Whether the session has been replaced or rewritten, so that files may be missing for no fault. */
bool db_snapshot_is_stale(const struct db_snapshot *s);

/* One for each window, repaired, for the caller to free; NULL if memory runs out. */
struct db_span *db_snapshot_spans(const struct db_snapshot *s);

#endif
