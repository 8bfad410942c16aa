/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libdb/stacks.h"

#include <errno.h>
#include <stdlib.h>

struct decoder {
	struct cursor in;
	const struct db_stacks_reader *reader;
	size_t offset_count;
	uint16_t *depths; /* of each node */
	size_t node_count;
	bool starved;
};

void db_stacks_add_place(struct buf *out, uint64_t image_key, struct cursor region,
			 size_t offset_count)
{
	buf_add_le64(out, image_key);
	buf_add_blob(out, region.at, region.left);
	buf_add_varint(out, offset_count);
}

void db_stacks_add_root(struct buf *out, const struct db_group *group, enum db_stack_end end)
{
	buf_add_varint(out, 0);
	db_counts_add_group(out, group);
	buf_add_varint(out, end);
}

void db_stacks_add_run(struct buf *out, size_t back, size_t length)
{
	buf_add_varint(out, back);
	buf_add_varint(out, length);
}

static void read_place(struct decoder *d)
{
	uint64_t key = cursor_le64(&d->in), offset = 0;
	struct cursor encoded = cursor_blob(&d->in);
	struct db_owner region = DB_NO_OWNER;

	if (encoded.left && !db_owner_decode(&region, encoded))
		cursor_fail(&d->in);
	if (!d->in.bad)
		d->reader->place(d->reader->context, key, &region);
	for (uint64_t left = cursor_varint(&d->in); left; left--, d->offset_count++) {
		offset += cursor_varint(&d->in);
		if (d->in.bad)
			return;
		if (d->reader->offset)
			d->reader->offset(d->reader->context, offset);
	}
}

static bool add_node(struct decoder *d, unsigned depth)
{
	d->starved = !ARRAY_RESERVE(d->depths, d->node_count);
	if (d->in.bad || depth > DB_MAX_DEPTH || d->starved) {
		cursor_fail(&d->in);
		return false;
	}
	d->depths[d->node_count++] = (uint16_t)depth;
	return true;
}

static void read_root(struct decoder *d)
{
	struct db_counts group = { .in = d->in, .owner = DB_NO_OWNER };
	uint64_t end;

	db_counts_next_group(&group);
	d->in = group.in;
	end = cursor_varint(&d->in);
	if (add_node(d, 0))
		d->reader->root(d->reader->context, &group,
				end < DB_STACK_ENDS ? (enum db_stack_end)end : DB_STACK_CUT);
}

static void read_run(struct decoder *d, size_t parent)
{
	for (uint64_t left = cursor_varint(&d->in); left; left--) {
		uint64_t offset = cursor_varint(&d->in);
		uint64_t count = left == 1 ? cursor_varint(&d->in) : 0;

		if (offset >= d->offset_count)
			cursor_fail(&d->in);
		if (!add_node(d, d->depths[parent] + 1U))
			return;
		d->reader->node(d->reader->context, parent, (size_t)offset, count);
		parent = d->node_count - 1;
	}
}

int db_stacks_read(struct cursor in, const struct db_stacks_reader *reader)
{
	struct decoder d = { .in = in, .reader = reader };

	for (uint64_t left = cursor_varint(&d.in); left && !d.in.bad; left--)
		read_place(&d);
	while (d.in.left && reader->offset) {
		uint64_t back = cursor_varint(&d.in);

		if (back > d.node_count)
			cursor_fail(&d.in);
		else if (back)
			read_run(&d, d.node_count - (size_t)back);
		else
			read_root(&d);
	}
	free(d.depths);
	return d.starved ? -ENOMEM : d.in.bad ? -EILSEQ : 0;
}
