/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * DIR/pushed: how far sessions have been sent to servers.  There is a file for each server, with a
 * mark for each of the sessions that were last sent there.
 *
 * Sessions are renamed, and number their windows anew, so a mark knows its session by when one of
 * its windows ended.  Compaction merges no window that has been sent with one that has not.
 */
#ifndef TALLY_LIBDB_FORMAT_PUSHED_H
#define TALLY_LIBDB_FORMAT_PUSHED_H

#include "libdb/format/timeline.h"

#define PUSHED_FOLDER "pushed"
#define PUSHED_MAX_MARKS 64
#define PUSHED_ALL_PARTS UINT64_MAX

/* The latest windows that were taken up.  All before them are done with. */
struct push_mark {
	struct db_stamp stamp;
	uint64_t uptime_ms;  /* at their end */
	uint64_t parts_sent; /* of the requests that they make, or PUSHED_ALL_PARTS */
	uint64_t digest;     /* of all those requests */
};

/* The latest first. */
struct push_marks {
	struct push_mark items[PUSHED_MAX_MARKS];
	size_t count;
};

/* A file that is missing has none.  Returns 0, -EILSEQ for a damaged one, or another -errno. */
int pushed_read(int folder, const char *name, struct push_marks *marks);
int pushed_write(int folder, const char *name, const struct push_marks *marks);

/* The index of the mark of the session that has these windows, or marks->count. */
size_t pushed_find(const struct push_marks *marks, const struct db_span *spans, size_t count);

/* Puts a mark first, and drops the one at an index that pushed_find() gave. */
void pushed_replace(struct push_marks *marks, size_t index, const struct push_mark *mark);

/* Sets a flag on each window of a session that is the last before or within some mark. */
void pushed_flag_edges(int session_dir, struct db_span *spans, size_t count, uint32_t flag);

#endif
