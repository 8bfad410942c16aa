/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libdb/aggregate/rows.h"

/* Sorts indexes and not slots, as it runs when the collector has least memory to spare. */
void rows_encode(const struct intmap *rows, rows_describer *describe, const void *state,
		 struct buf *out)
{
	uint32_t *order = calloc(2 * (size_t)intmap_size(rows) + 1, sizeof(*order)), count = 0;
	struct cursor previous = { 0 };

	out->failed |= !order;
	for (uint32_t i = 0; order && i < rows->capacity; i++) {
		order[count] = i;
		count += rows->slots[i].number != 0;
	}
	if (count) {
		assert(count == intmap_size(rows));
		ARRAY_SORT_INDEXES(order, count, rows->slots, key);
		ARRAY_SORT_INDEXES(order, count, rows->slots, tag);
	}
	for (uint32_t i = 0; i < count;) {
		struct db_rows written = { .has_values = rows->sums };
		uint32_t tag = rows->slots[order[i]].tag;
		struct db_group group = describe(state, tag);

		for (; i < count && rows->slots[order[i]].tag == tag; i++)
			db_rows_add(&written, rows->slots[order[i]].key,
				    rows->slots[order[i]].number,
				    rows->sums ? rows->sums[order[i]] : 0);
		if (previous.at && previous.left == group.context.left &&
		    memcmp(previous.at, group.context.at, previous.left) == 0)
			group.context.left = 0;
		else
			previous = group.context;
		db_rows_finish(&written, &group, out);
	}
	free(order);
}
