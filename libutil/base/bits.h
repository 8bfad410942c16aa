/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Numbers packed bit by bit, from the lowest bit of each byte.  A code is for a number above 0: as
 * many 0 bits as it has after its highest 1, then a 1, and then those other bits.
 */
#ifndef TALLY_LIBUTIL_BASE_BITS_H
#define TALLY_LIBUTIL_BASE_BITS_H

/* Those that are not yet in a byte, or no longer.  Zero it to start on a new byte. */
struct bits {
	uint64_t value;
	unsigned count;
};

#define BITS_AT_ONCE 32U

/* Moves whole bytes to the buffer. */
void bits_spill(struct bits *b, struct buf *out);

/* Takes a value of up to BITS_AT_ONCE bits, with none set above those. */
static inline void bits_add(struct bits *b, struct buf *out, uint32_t value, unsigned count)
{
	b->value |= (uint64_t)value << b->count;
	b->count += count;
	if (b->count >= BITS_AT_ONCE)
		bits_spill(b, out);
}

void bits_add_code(struct bits *b, struct buf *out, uint64_t number);

/* Fills the last byte with zeros. */
void bits_end(struct bits *b, struct buf *out);

/* These two fail as the cursor's own readers do, and take no byte before they need it. */
static inline uint32_t bits_take(struct bits *b, struct cursor *in, unsigned count)
{
	uint64_t value;

	for (; b->count < count; b->count += 8)
		b->value |= (uint64_t)cursor_byte(in) << b->count;
	value = b->value & ((UINT64_C(1) << count) - 1);
	b->value >>= count;
	b->count -= count;
	return (uint32_t)value;
}

uint64_t bits_take_any_code(struct bits *b, struct cursor *in);

/* Most codes are short, and within the bits that have been read already. */
static inline uint64_t bits_take_code(struct bits *b, struct cursor *in)
{
	unsigned length;
	uint32_t others;

	if (!FULL_BUILD)
		return bits_take_any_code(b, in);
	if (!b->count)
		*b = (struct bits){ cursor_byte(in), 8 };
	length = (unsigned)__builtin_ctz((uint32_t)b->value | 1U << 31);
	if (2 * length >= b->count)
		return bits_take_any_code(b, in);
	others = (uint32_t)(b->value >> (length + 1)) & ((1U << length) - 1);
	b->value >>= 2 * length + 1;
	b->count -= 2 * length + 1;
	return 1U << length | others;
}

#endif
