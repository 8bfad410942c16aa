/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/base/buf.h"

bool buf_reserve(struct buf *buf, size_t more)
{
	size_t capacity;
	uint8_t *data = NULL;

	if (buf->failed)
		return false;
	if (buf->data && more <= buf->capacity - buf->size)
		return true;
	capacity = MAX(buf->size + more, 2 * buf->capacity + 64);
	if (more < SIZE_MAX / 4 && buf->capacity < SIZE_MAX / 4)
		data = realloc(buf->data, capacity);
	if (!data) {
		buf->failed = true;
		return false;
	}
	buf->data = data;
	buf->capacity = capacity;
	return true;
}

void buf_add(struct buf *buf, const void *data, size_t size)
{
	if (size && buf_reserve(buf, size)) {
		memcpy(buf->data + buf->size, data, size);
		buf->size += size;
	}
}

void buf_add_text(struct buf *buf, const char *text)
{
	buf_add(buf, text, strlen(text));
}

void buf_printf(struct buf *buf, const char *format, ...)
{
	va_list args;
	int size;

	va_start(args, format);
	size = vsnprintf(NULL, 0, format, args);
	va_end(args);
	if (size < 0 || !buf_reserve(buf, (size_t)size + 1))
		return;
	va_start(args, format);
	vsnprintf((char *)buf->data + buf->size, (size_t)size + 1, format, args);
	va_end(args);
	buf->size += (size_t)size;
}

void buf_add_byte(struct buf *buf, uint8_t value)
{
	if (buf_reserve(buf, 1))
		buf->data[buf->size++] = value;
}

void buf_add_le32(struct buf *buf, uint32_t value)
{
	uint8_t bytes[4];

	store_le32(bytes, value);
	buf_add(buf, bytes, sizeof(bytes));
}

void buf_add_le64(struct buf *buf, uint64_t value)
{
	buf_add_le32(buf, (uint32_t)value);
	buf_add_le32(buf, (uint32_t)(value >> 32));
}

void buf_add_varint(struct buf *buf, uint64_t value)
{
	uint8_t *at;

	if (unlikely(buf->capacity - buf->size < 10 || buf->failed) && !buf_reserve(buf, 10))
		return;
	for (at = buf->data + buf->size; value >= 0x80; value >>= 7)
		*at++ = (uint8_t)(value | 0x80);
	*at++ = (uint8_t)value;
	buf->size = (size_t)(at - buf->data);
}

void buf_add_blob(struct buf *buf, const void *data, size_t size)
{
	buf_add_varint(buf, size);
	buf_add(buf, data, size);
}

void buf_add_string(struct buf *buf, const char *string)
{
	if (string)
		buf_add_text(buf, string);
	buf_add_byte(buf, 0);
}

const char *buf_text(struct buf *buf)
{
	if (!buf_reserve(buf, 1))
		return "";
	buf->data[buf->size] = 0;
	return (const char *)buf->data;
}

char *buf_take(struct buf *buf)
{
	char *text = NULL;

	buf_text(buf);
	if (!buf->failed) {
		text = (char *)buf->data;
		buf->data = NULL;
	}
	buf_free(buf);
	return text;
}

void buf_clear(struct buf *buf)
{
	buf->size = 0;
	buf->failed = false;
}

void buf_free(struct buf *buf)
{
	free(buf->data);
	*buf = (struct buf){ 0 };
}
