/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Blocks of counts: one image's samples for some windows.  They are in groups, by context, event
 * and window.  A group's rows are an offset, a count and perhaps a value, sorted and delta-coded.
 *
 * Where groups have offsets in common, a table lists each offset once.  The groups after it have
 * indexes into the table, whose steps are far shorter.
 */
#ifndef TALLY_LIBDB_FORMAT_COUNTS_H
#define TALLY_LIBDB_FORMAT_COUNTS_H

#include "libdb/format/block.h"
#include "libdb/format/context.h"
#include "libutil/base/bits.h"

/* The CPU and the window are stored beside the context, which many groups then share. */
struct db_group {
	struct cursor
		context; /* encoded; in a block of counts, empty for that of the group before */
	uint32_t event, cpu;
	uint32_t window; /* counted from the first of the block */
};

void db_group_encode(const struct db_group *group, struct buf *out);
struct db_group db_group_take(struct cursor *in);

/* Its whole context, CPU included.  False if that is malformed. */
bool db_group_context(const struct db_group *group, struct db_context *context);

/* Writes a table, by strictly rising offset.  Start with all zeroed. */
struct db_table {
	uint32_t count;
	uint64_t offset;
	struct bits bits;
	struct buf bytes;
};

void db_table_add(struct db_table *table, uint64_t offset);

/* Adds it to a block, which may have only one.  Its count stays, and the rest is freed. */
void db_table_finish(struct db_table *table, struct buf *out);

/* Writes the rows of one group. */
struct db_rows {
	bool has_values, has_indexes;
	unsigned step_bits;
	uint64_t least; /* that the next offset or index can be */
	struct bits bits;
	struct buf bytes;
};

/* "table" is the block's last before the group, or NULL.  "count" need only be about right. */
struct db_rows db_rows_begin(bool has_values, const struct db_table *table, uint32_t count);

/* By strictly rising offset.  After a table, give the offset's index in its place. */
void db_rows_add(struct db_rows *rows, uint64_t offset, uint64_t count, uint64_t value);

/* Adds the group and its rows to a block.  Frees the rows. */
void db_rows_finish(struct db_rows *rows, const struct db_group *group, struct buf *out);

/* Reads a block of any format.  Start with all zeroed but "block", and call db_counts_end(). */
struct db_counts {
	struct db_samples block; /* "in" goes bad once the block has proved malformed */
	struct db_context context;
	uint32_t event, window;
	uint64_t offset, count, value;

	uint64_t *table; /* NULL unless the group comes after one */
	uint32_t table_count;
	uint32_t index; /* of the row's offset in that */

	struct cursor encoded_context, rows;
	uint64_t rows_left; /* in format 1, which gives their number and not their size */
	bool has_values, lacks_memory;
	uint8_t step_bits;
	struct bits bits;
};

/*
 * Moves to the next group, setting context, event and window.  Unread rows are skipped.  False at
 * the end.
 */
bool db_counts_next_group(struct db_counts *counts);

/* Moves to the group's next row, setting offset, count and value.  False at its end. */
bool db_counts_next_row(struct db_counts *counts);

/* Frees the reader.  Returns 0, or why it stopped early: -EILSEQ or -ENOMEM. */
int db_counts_end(struct db_counts *counts);

#endif
