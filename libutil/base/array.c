/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/base/array.h"

#define FIRST_CAPACITY 4

bool array_reserve(void *array, size_t count, size_t item_size)
{
	void *items;

	memcpy(&items, array, sizeof(items));
	if (items && (count < FIRST_CAPACITY || (count & (count - 1))))
		return true;
	if (count > SIZE_MAX / 2 / item_size)
		return false;
	items = realloc(items, (count ? 2 * count : FIRST_CAPACITY) * item_size);
	if (!items)
		return false;
	memcpy(array, &items, sizeof(items));
	return true;
}

void array_sort(void *items, size_t count, size_t item_size,
		int (*compare)(const void *, const void *))
{
	if (count > 1)
		qsort(items, count, item_size, compare);
}
