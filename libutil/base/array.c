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
	items = realloc(items, MAX(2 * count, FIRST_CAPACITY) * item_size);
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

static uint64_t field_at(const uint8_t *at, size_t size)
{
	return size == 8 ? *(const uint64_t *)(const void *)at
			 : *(const uint32_t *)(const void *)at;
}

/* Least significant byte first, passing over the bytes in which all agree. */
void array_sort_indexes(uint32_t *indexes, size_t count, const void *first_field, size_t field_size,
			size_t item_size)
{
	uint32_t *from = indexes, *to = indexes + count;
	const uint8_t *fields = first_field;
	uint64_t varying = 0;

	for (size_t i = 1; i < count; i++)
		varying |= field_at(fields + from[i] * item_size, field_size) ^
			   field_at(fields + *from * item_size, field_size);
	for (size_t byte = 0; varying; byte++, varying >>= 8) {
		const uint8_t *digits =
			fields + (HOST_IS_BIG_ENDIAN ? field_size - 1 - byte : byte);
		uint32_t starts[256 + 1] = { 0 }, *sorted = to;

		if (!(varying & 0xff))
			continue;
		for (size_t i = 0; i < count; i++)
			starts[1 + digits[from[i] * item_size]]++;
		for (unsigned i = 1; i < 256; i++)
			starts[i] += starts[i - 1];
		for (size_t i = 0; i < count; i++)
			to[starts[digits[from[i] * item_size]]++] = from[i];
		to = from;
		from = sorted;
	}
	if (from != indexes)
		memcpy(indexes, from, count * sizeof(*indexes));
}
