/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libdb/aggregate/rows.h"

#include "libdb/aggregate/order.h"

#define FIRST_BITS 3

static uint32_t most_keys(uint32_t capacity)
{
	return capacity / 4 * 3;
}

static uint32_t keys_in(const struct rows *rows)
{
	return most_keys(rows->capacity) - rows->room;
}

static unsigned next_bits(const struct rows *rows)
{
	unsigned bits = rows->slots ? 65 - rows->shift : FIRST_BITS;

	while (most_keys(1U << bits) < rows->expected)
		bits++;
	return bits;
}

size_t rows_growth(const struct rows *rows)
{
	return (sizeof(struct row) << next_bits(rows)) - rows_bytes(rows);
}

struct rows rows_successor(const struct rows *rows)
{
	return (struct rows){ .expected = keys_in(rows) };
}

void rows_warm(const struct rows *rows)
{
	const volatile struct row *row = rows->slots, *end = row + rows->capacity;

	/* Loads, as hints may be dropped.  A table is a whole number of pairs of cache lines. */
	for (; row < end; row += 8) {
		(void)row[0].count;
		(void)row[4].count;
	}
}

bool rows_grow(struct rows *rows)
{
	struct rows grown = { .shift = 64 - next_bits(rows) };

	grown.capacity = 1U << (64 - grown.shift);
	grown.room = most_keys(grown.capacity);
	grown.slots = calloc(grown.capacity, sizeof(struct row));
	if (!grown.slots)
		return false;
	for (uint32_t i = 0; rows->slots && i < rows->capacity; i++) {
		const struct row *row = &rows->slots[i];

		if (row->count)
			rows_add(&grown, row->context, row->offset, row->count);
	}
	free(rows->slots);
	*rows = grown;
	return true;
}

/* "numbers" has room for twice the keys, and one more. */
static const uint32_t *sort_slots(const struct rows *rows, uint32_t *numbers)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < rows->capacity; i++) {
		numbers[count] = i;
		count += rows->slots[i].count != 0;
	}
	return order_sort(ORDER_ITEMS(rows->slots, context), numbers, count);
}

static bool same_bytes(struct cursor a, struct cursor b)
{
	return a.left == b.left && memcmp(a.at, b.at, a.left) == 0;
}

void rows_encode(const struct rows *rows, context_describer *describe, const void *state,
		 struct buf *out)
{
	size_t count = keys_in(rows);
	uint32_t *memory = calloc(2 * count + 1, sizeof(*memory));
	const uint32_t *order = memory ? sort_slots(rows, memory) : NULL;
	struct cursor owner = { 0 };

	out->failed |= !order;
	for (size_t first = 0, end; order && first < count; first = end) {
		uint32_t context = rows->slots[order[first]].context;
		struct db_group group = describe(state, context);
		struct db_rows written = { .out = out };

		for (end = first; end < count && rows->slots[order[end]].context == context;)
			end++;
		group.rows = end - first;
		if (first && same_bytes(group.owner, owner))
			group.owner.left = 0;
		else
			owner = group.owner;
		db_counts_add_group(out, &group);
		for (size_t i = first; i < end; i++)
			db_rows_add(&written, rows->slots[order[i]].offset,
				    rows->slots[order[i]].count);
		db_rows_end(&written);
	}
	free(memory);
}

void rows_measure(const struct rows *rows, size_t *keys, size_t *probes)
{
	for (uint32_t i = 0; i < rows->capacity; i++) {
		const struct row *row = &rows->slots[i];

		if (row->count) {
			++*keys;
			*probes += 1 + ((i - rows_home(rows, row->context, row->offset)) &
					(rows->capacity - 1));
		}
	}
}

void rows_free(struct rows *rows)
{
	free(rows->slots);
	*rows = rows_successor(rows);
}
