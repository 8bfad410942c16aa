/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A bounds-checked reader for bytes that cannot be trusted.  A read past the end sets "bad",
 * returns zero or an empty value and leaves nothing to read, so one check at the end is enough.
 */
#ifndef TALLY_LIBUTIL_BASE_CURSOR_H
#define TALLY_LIBUTIL_BASE_CURSOR_H

struct cursor {
	const uint8_t *at;
	size_t left;
	bool bad;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
	return (struct cursor){ .at = data, .left = size };
}

void cursor_fail(struct cursor *c);

/* The next size bytes, or NULL. */
const uint8_t *cursor_take(struct cursor *c, uint64_t size);

static inline uint8_t cursor_byte(struct cursor *c)
{
	if (!c->left) {
		cursor_fail(c);
		return 0;
	}
	c->left--;
	return *c->at++;
}

uint64_t cursor_uint(struct cursor *c, size_t size, bool big_endian);
uint32_t cursor_le32(struct cursor *c);
uint64_t cursor_le64(struct cursor *c);
uint64_t cursor_varint(struct cursor *c);
uint32_t cursor_varint32(struct cursor *c);
int64_t cursor_signed_varint(struct cursor *c); /* DWARF's SLEB128 */
struct cursor cursor_blob(struct cursor *c);
const char *cursor_string(struct cursor *c); /* points into the data; never NULL */

#endif
