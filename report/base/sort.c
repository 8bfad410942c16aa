/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/base/sort.h"

#include <stdlib.h>
#include <string.h>

#include "report/base/memory.h"

/* In place, round each cycle of the permutation.  "held" has room for one item. */
static void permute(char *items, size_t item_size, uint32_t *order, size_t count, void *held)
{
	for (size_t first = 0; first < count; first++) {
		size_t at = first, from;

		if (order[first] == first)
			continue;
		memcpy(held, items + first * item_size, item_size);
		for (; (from = order[at]) != first; at = from) {
			memcpy(items + at * item_size, items + from * item_size, item_size);
			order[at] = (uint32_t)at;
		}
		memcpy(items + at * item_size, held, item_size);
		order[at] = (uint32_t)at;
	}
}

/* They are often in order already, which qsort() would be slow to find out. */
static void sort_ties(char *items, size_t count, size_t item_size,
		      int (*compare)(const void *, const void *))
{
	size_t sorted = 1;

	while (sorted < count &&
	       compare(items + (sorted - 1) * item_size, items + sorted * item_size) <= 0)
		sorted++;
	if (sorted < count)
		array_sort(items, count, item_size, compare);
}

static bool is_tied(const void *a, const void *b, sort_key_maker *key, unsigned key_count)
{
	while (key_count && key(a, key_count - 1) == key(b, key_count - 1))
		key_count--;
	return !key_count;
}

void sort_by_keys(void *items, size_t count, size_t item_size, sort_key_maker *key,
		  unsigned key_count, int (*compare)(const void *, const void *))
{
	uint64_t *keys = memory_zeroed(count + item_size, sizeof(*keys));
	uint32_t *order = memory_zeroed(2 * count, sizeof(*order));
	char *bytes = items;

	for (uint32_t i = 0; i < count; i++)
		order[i] = i;
	for (unsigned n = key_count; n--;) {
		bool in_order = true;

		for (size_t i = 0; i < count; i++)
			keys[i] = key(bytes + i * item_size, n);
		for (size_t i = 1; in_order && i < count; i++)
			in_order = keys[order[i - 1]] <= keys[order[i]];
		if (!in_order)
			array_sort_indexes(order, count, keys, sizeof(*keys), sizeof(*keys));
	}
	permute(bytes, item_size, order, count, keys);
	free(order);
	free(keys);
	for (size_t first = 0, end; compare && first < count; first = end) {
		for (end = first + 1;
		     end < count &&
		     is_tied(bytes + first * item_size, bytes + end * item_size, key, key_count);)
			end++;
		sort_ties(bytes + first * item_size, end - first, item_size, compare);
	}
}
