/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/base/cursor.h"

void cursor_fail(struct cursor *c)
{
	c->bad = true;
	c->left = 0;
}

const uint8_t *cursor_take(struct cursor *c, uint64_t size)
{
	const uint8_t *start = c->at;

	if (c->bad || size > c->left) {
		cursor_fail(c);
		return NULL;
	}
	if (size) {
		c->at += size;
		c->left -= (size_t)size;
	}
	return start;
}

uint64_t cursor_uint(struct cursor *c, size_t size, bool big_endian)
{
	const uint8_t *p = cursor_take(c, size);

	return p ? load_uint(p, size, big_endian) : 0;
}

uint32_t cursor_le32(struct cursor *c)
{
	return (uint32_t)cursor_uint(c, 4, false);
}

uint64_t cursor_le64(struct cursor *c)
{
	return cursor_uint(c, 8, false);
}

uint64_t cursor_varint(struct cursor *c)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64 && c->left; shift += 7) {
		uint8_t byte = *c->at++;

		c->left--;
		if (shift == 63 && byte > 1)
			break;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cursor_fail(c);
	return 0;
}

uint32_t cursor_varint32(struct cursor *c)
{
	uint64_t value = cursor_varint(c);

	if (value <= UINT32_MAX)
		return (uint32_t)value;
	cursor_fail(c);
	return 0;
}

int64_t cursor_signed_varint(struct cursor *c)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64 && c->left;) {
		uint8_t byte = cursor_byte(c);

		value |= (uint64_t)(byte & 0x7f) << shift;
		shift += 7;
		if (byte < 0x80)
			return (int64_t)(shift < 64 && (byte & 0x40) ? value | UINT64_MAX << shift
								     : value);
	}
	cursor_fail(c);
	return 0;
}

struct cursor cursor_blob(struct cursor *c)
{
	uint64_t size = cursor_varint(c);
	const uint8_t *data = cursor_take(c, size);

	return c->bad ? *c : cursor_over(data, (size_t)size);
}

const char *cursor_string(struct cursor *c)
{
	const uint8_t *end = c->left ? memchr(c->at, 0, c->left) : NULL;
	const char *string = (const char *)c->at;

	if (!end) {
		cursor_fail(c);
		return "";
	}
	cursor_take(c, (size_t)(end - c->at) + 1);
	return string;
}
