/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libdb/aggregate/order.h"

#include <string.h>

/* One pass of a radix sort, by the byte at "digits" in each item.  False if all have the same. */
static bool sort_by_byte(const uint8_t *digits, size_t stride, const uint32_t *from, uint32_t *to,
			 uint32_t count)
{
	uint32_t starts[256 + 1] = { 0 }, same = 1;

	while (same < count && digits[from[same] * stride] == digits[*from * stride])
		same++;
	if (same >= count)
		return false;
	for (uint32_t i = 0; i < count; i++)
		starts[1 + digits[from[i] * stride]]++;
	for (unsigned i = 1; i < 256; i++)
		starts[i] += starts[i - 1];
	for (uint32_t i = 0; i < count; i++)
		to[starts[digits[from[i] * stride]]++] = from[i];
	return true;
}

/* Where the nth least significant byte of a field is. */
static size_t byte_of(size_t field, size_t size, size_t n)
{
	return field + (HOST_IS_BIG_ENDIAN ? size - 1 - n : n);
}

const uint32_t *order_sort(struct order_items items, uint32_t *numbers, uint32_t count)
{
	const uint8_t *bytes = items.first;
	uint32_t *spare = numbers + count;
	uint64_t offsets = 0; /* the bits that any has set */

	for (uint32_t i = 0; i < count; i++)
		offsets |= *(const uint64_t *)(const void *)(bytes + numbers[i] * items.size);
	for (size_t n = 0; count && n < sizeof(uint64_t) + sizeof(uint32_t); n++) {
		size_t at = n < 8 ? byte_of(0, 8, n) : byte_of(items.group_at, 4, n - 8);
		uint32_t *sorted = spare;

		if ((n >= 8 || offsets >> 8 * n) &&
		    sort_by_byte(bytes + at, items.size, numbers, sorted, count)) {
			spare = numbers;
			numbers = sorted;
		}
	}
	return numbers;
}
