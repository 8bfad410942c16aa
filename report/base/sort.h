/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sorting in linear time, for an order that goes first by a few numbers. */
#ifndef TALLY_REPORT_BASE_SORT_H
#define TALLY_REPORT_BASE_SORT_H

#include <stddef.h>
#include <stdint.h>

/* An item's nth key.  Key 0 counts most. */
typedef uint64_t sort_key_maker(const void *item, unsigned n);

/* compare() breaks ties, and has to agree with the keys.  If it is NULL, ties keep their order. */
void sort_by_keys(void *items, size_t count, size_t item_size, sort_key_maker *key,
		  unsigned key_count, int (*compare)(const void *, const void *));

/* How many items have at most a key in a 64-bit field, by which they are sorted. */
static inline size_t sort_count_up_to(const void *items, size_t count, size_t item_size,
				      size_t field_offset, uint64_t key)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const void *field = (const char *)items + middle * item_size + field_offset;

		if (*(const uint64_t *)field <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

#define SORT_COUNT_UP_TO(items, count, field, key)                                                 \
	sort_count_up_to(items, count, sizeof(*(items)), offsetof(__typeof__(*(items)), field), key)

#endif
