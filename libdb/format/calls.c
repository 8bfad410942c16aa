/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libdb/format/calls.h"

void db_call_encode(const struct db_call *call, struct buf *out)
{
	buf_add_varint(out, call->kind);
	buf_add_string(out, call->function);
	buf_add_string(out, call->caller);
	buf_add_varint(out, call->count);
	buf_add_varint(out, call->ns);
}

bool db_call_decode(struct db_call *call, struct cursor *in)
{
	if (!in->left)
		return false;
	call->kind = cursor_varint32(in);
	call->function = cursor_string(in);
	call->caller = cursor_string(in);
	call->count = cursor_varint(in);
	call->ns = cursor_varint(in);
	return !in->bad;
}
