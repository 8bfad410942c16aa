/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/base/bits.h"

void bits_spill(struct bits *b, struct buf *out)
{
	size_t size = b->count / 8;
	uint64_t value = b->value;

	if (buf_reserve(out, size)) {
		uint8_t *at = out->data + out->size;

		for (size_t i = 0; i < size; i++)
			at[i] = (uint8_t)(value >> 8 * i);
		out->size += size;
	}
	*b = (struct bits){ value >> 8 * size, b->count % 8 };
}

static void add_long(struct bits *b, struct buf *out, uint64_t value, unsigned count)
{
	bits_add(b, out, (uint32_t)value, MIN(count, BITS_AT_ONCE));
	if (count > BITS_AT_ONCE)
		bits_add(b, out, (uint32_t)(value >> BITS_AT_ONCE), count - BITS_AT_ONCE);
}

void bits_add_code(struct bits *b, struct buf *out, uint64_t number)
{
	unsigned length = 63 - (unsigned)__builtin_clzll(number);
	uint64_t highest = UINT64_C(1) << length, others = number - highest;

	if (likely(2 * length < BITS_AT_ONCE)) {
		bits_add(b, out, (uint32_t)(highest | others << (length + 1)), 2 * length + 1);
	} else {
		add_long(b, out, highest, length + 1);
		add_long(b, out, others, length);
	}
}

void bits_end(struct bits *b, struct buf *out)
{
	b->count += -b->count % 8;
	bits_spill(b, out);
}

uint64_t bits_take_any_code(struct bits *b, struct cursor *in)
{
	unsigned length = 0, zeros;
	uint64_t others;

	while (!b->value && length < 64) {
		length += b->count;
		*b = (struct bits){ cursor_byte(in), 8 };
	}
	zeros = b->value ? (unsigned)__builtin_ctz((uint32_t)b->value) : 0;
	length += zeros;
	if (length >= 64) {
		cursor_fail(in);
		return 0;
	}
	bits_take(b, in, zeros + 1);
	others = bits_take(b, in, MIN(length, BITS_AT_ONCE));
	if (unlikely(length > BITS_AT_ONCE))
		others |= (uint64_t)bits_take(b, in, length - BITS_AT_ONCE) << BITS_AT_ONCE;
	return UINT64_C(1) << length | others;
}
