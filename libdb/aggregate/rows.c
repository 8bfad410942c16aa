/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libdb/aggregate/rows.h"

/* A table of offsets pays for itself if one row in this many repeats an offset. */
#define REPEATS_SHARE 8

/* It sorts the numbers of slots and not slots, as the collector has least memory to spare now. */
struct encoder {
	const struct intmap *rows;
	uint32_t *order;
	uint32_t count;
	struct db_table table;
	uint32_t *indexes; /* in the table, for each slot; NULL if there is no table */
};

static const struct intmap_slot *row_at(const struct encoder *e, uint32_t position)
{
	return &e->rows->slots[e->order[position]];
}

/* From rows that are in order of their offsets. */
static void add_table(struct encoder *e, struct buf *out)
{
	uint32_t repeats = 0;

	for (uint32_t i = 1; i < e->count; i++)
		repeats += row_at(e, i)->key == row_at(e, i - 1)->key;
	if (repeats <= e->count / REPEATS_SHARE ||
	    !(e->indexes = calloc(e->rows->capacity, sizeof(*e->indexes))))
		return;
	for (uint32_t i = 0; i < e->count; i++) {
		if (!i || row_at(e, i)->key != e->table.offset)
			db_table_add(&e->table, row_at(e, i)->key);
		e->indexes[e->order[i]] = e->table.count - 1;
	}
	db_table_finish(&e->table, out);
}

/* A count that has overflowed into a second slot is added up again. */
static void add_group(const struct encoder *e, uint32_t first, uint32_t end,
		      const struct db_group *group, struct buf *out)
{
	const uint64_t *sums = e->rows->sums;
	struct db_rows written = db_rows_begin(sums, e->indexes ? &e->table : NULL, end - first);
	uint64_t count = 0, value = 0;

	for (uint32_t i = first; i < end; i++) {
		const struct intmap_slot *row = row_at(e, i);

		count += row->number;
		value += sums ? sums[e->order[i]] : 0;
		if (i + 1 < end && row_at(e, i + 1)->key == row->key)
			continue;
		db_rows_add(&written, e->indexes ? e->indexes[e->order[i]] : row->key, count,
			    value);
		count = value = 0;
	}
	db_rows_finish(&written, group, out);
}

void rows_encode(const struct intmap *rows, rows_describer *describe, const void *state,
		 struct buf *out)
{
	struct encoder e = { .rows = rows,
			     .order = calloc(2 * (size_t)intmap_size(rows) + 1, sizeof(*e.order)) };
	struct cursor previous = { 0 };

	out->failed |= !e.order;
	for (uint32_t i = 0; e.order && i < rows->capacity; i++) {
		e.order[e.count] = i;
		e.count += rows->slots[i].number != 0;
	}
	if (e.count) {
		assert(e.count == intmap_size(rows));
		ARRAY_SORT_INDEXES(e.order, e.count, rows->slots, key);
		add_table(&e, out);
		ARRAY_SORT_INDEXES(e.order, e.count, rows->slots, tag);
	}
	for (uint32_t first = 0, end = 0; first < e.count; first = end) {
		uint32_t tag = row_at(&e, first)->tag;
		struct db_group group = describe(state, tag);

		while (end < e.count && row_at(&e, end)->tag == tag)
			end++;
		if (previous.at && previous.left == group.context.left &&
		    memcmp(previous.at, group.context.at, previous.left) == 0)
			group.context.left = 0;
		else
			previous = group.context;
		add_group(&e, first, end, &group, out);
	}
	free(e.indexes);
	free(e.order);
}
