/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Blocks of counts: one image's samples for one stretch of time, sorted and delta-coded. */
#ifndef TALLY_LIBDB_FORMAT_COUNTS_H
#define TALLY_LIBDB_FORMAT_COUNTS_H

#include "libdb/format/record.h"
#include "libutil/base/bits.h"

#define DB_NONE UINT32_MAX /* for a tgid, tid or CPU that was not recorded */

/* Whose samples these are, as far as --separate keeps that.  Strings are "" where absent. */
struct db_owner {
	const char *app;
	uint32_t tgid, tid;
	const char *comm;

	/* The mapping, for anonymous code; otherwise region_end is 0. */
	uint32_t region_tgid;
	uint64_t region_start, region_end;
	uint64_t region_key; /* under which the names of its generated code are kept; or 0 */
};

#define DB_NO_OWNER ((struct db_owner){ .app = "", .tgid = DB_NONE, .tid = DB_NONE, .comm = "" })

void db_owner_encode(const struct db_owner *owner, struct buf *out);
void db_owner_take(struct db_owner *owner, struct cursor *in);
bool db_owner_decode(struct db_owner *owner, struct cursor in);

/*
 * Writing.  A payload is a stamp and then groups.  Each group is followed by exactly the number of
 * rows that it announces, by rising offset.
 */
struct db_group {
	struct cursor owner; /* encoded; empty for that of the group before */
	uint32_t event, cpu;
	size_t rows;
};

void db_counts_add_group(struct buf *out, const struct db_group *group);

/* The rows of one group.  Start with all but "out" zeroed. */
struct db_rows {
	struct buf *out;
	uint64_t offset;
	struct bits bits;
};

void db_rows_add(struct db_rows *rows, uint64_t offset, uint64_t count); /* not 0 */
void db_rows_end(struct db_rows *rows);

/* Reading. */
struct db_counts {
	struct db_stamp stamp;
	struct db_owner owner;
	uint32_t event, cpu;
	uint64_t offset, count;

	struct cursor in; /* "bad" once the block has proved malformed */
	uint64_t rows_left;
	struct bits bits;
};

void db_counts_open(struct db_counts *counts, struct cursor payload);

/* Moves to the next group, setting owner, event and cpu.  False at the end. */
bool db_counts_next_group(struct db_counts *counts);

/* Moves to the group's next row, setting offset and count.  False at its end. */
bool db_counts_next_row(struct db_counts *counts);

#endif
