/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libdb/format/counts.h"

enum {
	HAS_APP = 1,
	HAS_THREAD = 2,
	HAS_REGION = 4
};

#define STEP_BITS 4 /* the lowest of a step between offsets, which are as good as random */

void db_owner_encode(const struct db_owner *owner, struct buf *out)
{
	unsigned fields = (*owner->app ? HAS_APP : 0) | (owner->tid != DB_NONE ? HAS_THREAD : 0) |
			  (owner->region_end ? HAS_REGION : 0);

	buf_add_varint(out, fields);
	if (fields & HAS_APP)
		buf_add_string(out, owner->app);
	if (fields & HAS_THREAD) {
		buf_add_varint(out, owner->tgid);
		buf_add_varint(out, owner->tid);
		buf_add_string(out, owner->comm);
	}
	if (fields & HAS_REGION) {
		buf_add_varint(out, owner->region_tgid);
		buf_add_varint(out, owner->region_start);
		buf_add_varint(out, owner->region_end - owner->region_start);
		buf_add_varint(out, owner->region_key);
	}
}

void db_owner_take(struct db_owner *owner, struct cursor *in)
{
	uint64_t fields = cursor_varint(in);

	*owner = DB_NO_OWNER;
	if (fields & HAS_APP)
		owner->app = cursor_string(in);
	if (fields & HAS_THREAD) {
		owner->tgid = cursor_varint32(in);
		owner->tid = cursor_varint32(in);
		owner->comm = cursor_string(in);
	}
	if (fields & HAS_REGION) {
		owner->region_tgid = cursor_varint32(in);
		owner->region_start = cursor_varint(in);
		owner->region_end = owner->region_start + cursor_varint(in);
		owner->region_key = cursor_varint(in);
	}
}

bool db_owner_decode(struct db_owner *owner, struct cursor in)
{
	db_owner_take(owner, &in);
	return !in.bad;
}

void db_counts_add_group(struct buf *out, const struct db_group *group)
{
	buf_add_blob(out, group->owner.at, group->owner.left);
	buf_add_le32(out, group->event);
	buf_add_varint(out, group->cpu == DB_NONE ? 0 : group->cpu + 1);
	buf_add_varint(out, group->rows);
}

void db_rows_add(struct db_rows *rows, uint64_t offset, uint64_t count)
{
	uint64_t step = offset - rows->offset;

	bits_add(&rows->bits, rows->out, step % (1U << STEP_BITS), STEP_BITS);
	bits_add_code(&rows->bits, rows->out, 1 + (step >> STEP_BITS));
	bits_add_code(&rows->bits, rows->out, count);
	rows->offset = offset;
}

void db_rows_end(struct db_rows *rows)
{
	bits_end(&rows->bits, rows->out);
}

void db_counts_open(struct db_counts *c, struct cursor payload)
{
	*c = (struct db_counts){ .in = payload, .owner = DB_NO_OWNER };
	db_stamp_decode(&c->stamp, &c->in);
}

bool db_counts_next_group(struct db_counts *c)
{
	struct cursor owner;

	while (db_counts_next_row(c))
		continue;
	if (!c->in.left)
		return false;
	owner = cursor_blob(&c->in);
	if (owner.left && !db_owner_decode(&c->owner, owner))
		cursor_fail(&c->in);
	c->event = cursor_le32(&c->in);
	c->cpu = cursor_varint32(&c->in);
	c->cpu = c->cpu ? c->cpu - 1 : DB_NONE;
	c->rows_left = cursor_varint(&c->in);
	c->offset = 0;
	c->bits = (struct bits){ 0 };
	return !c->in.bad;
}

bool db_counts_next_row(struct db_counts *c)
{
	if (!c->rows_left)
		return false;
	c->rows_left--;
	c->offset += bits_take(&c->bits, &c->in, STEP_BITS);
	c->offset += (bits_take_code(&c->bits, &c->in) - 1) << STEP_BITS;
	c->count = bits_take_code(&c->bits, &c->in);
	return !c->in.bad;
}
