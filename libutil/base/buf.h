/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A growing buffer of bytes.  A zeroed buffer is empty.  When memory runs out, "failed" is set
 * and later writes do nothing, so one check at the end is enough.
 */
#ifndef TALLY_LIBUTIL_BASE_BUF_H
#define TALLY_LIBUTIL_BASE_BUF_H

#include "libutil/base/macros.h"

struct buf {
	uint8_t *data;
	size_t size, capacity;
	bool failed;
};

/* Makes room for at least this many more bytes. */
bool buf_reserve(struct buf *buf, size_t more);

void buf_add(struct buf *buf, const void *data, size_t size);
void buf_add_text(struct buf *buf, const char *text); /* without its NUL */
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);

/* The encodings that struct cursor reads. */
void buf_add_byte(struct buf *buf, uint8_t value);
void buf_add_le32(struct buf *buf, uint32_t value);
void buf_add_le64(struct buf *buf, uint64_t value);
void buf_add_varint(struct buf *buf, uint64_t value);
void buf_add_blob(struct buf *buf, const void *data, size_t size); /* varint size, bytes */
void buf_add_string(struct buf *buf, const char *string);	   /* bytes, NUL; NULL as "" */

/* The contents as a string, which the buffer still owns; "" after a failure. */
const char *buf_text(struct buf *buf);

/* The contents as a string for the caller to free, or NULL after a failure.  Empties buf. */
char *buf_take(struct buf *buf);

void buf_clear(struct buf *buf); /* keeps the memory, forgets a failure */
void buf_free(struct buf *buf);

#endif
