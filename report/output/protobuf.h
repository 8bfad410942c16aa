/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The fields of a protocol buffer. */
#ifndef TALLY_REPORT_OUTPUT_PROTOBUF_H
#define TALLY_REPORT_OUTPUT_PROTOBUF_H

#include "report/base/memory.h"

/* A 0 is left out, as that is what a missing field means. */
static inline void put_number(struct buf *out, unsigned field, uint64_t value)
{
	if (!value)
		return;
	buf_add_varint(out, field << 3);
	buf_add_varint(out, value);
}

static inline void put_bytes(struct buf *out, unsigned field, const void *data, size_t size)
{
	buf_add_varint(out, field << 3 | 2);
	buf_add_blob(out, data, size);
}

/* Also frees the message. */
static inline void put_message(struct buf *out, unsigned field, struct buf *message)
{
	memory_need(!message->failed);
	put_bytes(out, field, message->data, message->size);
	buf_free(message);
}

#endif
