/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libdb/format/counts.h"

/* These lowest bits of a step between offsets are as good as random, and are stored plain. */
#define STEP_BITS 4

/* Says that a window comes before the CPU.  It is 0 in two bytes, which no number is written as. */
#define WINDOW_MARK "\x80"

void db_group_encode(const struct db_group *group, struct buf *out)
{
	buf_add_blob(out, group->context.at, group->context.left);
	buf_add_le32(out, group->event);
	if (group->window) {
		buf_add(out, WINDOW_MARK, sizeof(WINDOW_MARK));
		buf_add_varint(out, group->window);
	}
	buf_add_varint(out, (uint32_t)(group->cpu + 1)); /* DB_NONE wraps to 0 */
}

struct db_group db_group_take(struct cursor *in)
{
	struct db_group group = { .context = cursor_blob(in) };

	group.event = cursor_le32(in);
	if (in->left >= sizeof(WINDOW_MARK) &&
	    memcmp(in->at, WINDOW_MARK, sizeof(WINDOW_MARK)) == 0) {
		cursor_take(in, sizeof(WINDOW_MARK));
		group.window = cursor_varint32(in);
	}
	group.cpu = cursor_varint32(in) - 1;
	return group;
}

bool db_group_context(const struct db_group *group, struct db_context *context)
{
	bool ok = db_context_decode(context, group->context);

	context->cpu = group->cpu;
	return ok;
}

/* Any 64-bit number: its low bits plain, and the rest plus 1 in Elias gamma code. */
static inline void add_number(struct db_rows *rows, uint64_t number)
{
	bits_add(&rows->bits, &rows->bytes, number % (1U << STEP_BITS), STEP_BITS);
	bits_add_code(&rows->bits, &rows->bytes, 1 + (number >> STEP_BITS));
}

static uint64_t take_number(struct bits *bits, struct cursor *in)
{
	uint64_t low = bits_take(bits, in, STEP_BITS);

	return low + ((bits_take_code(bits, in) - 1) << STEP_BITS);
}

void db_rows_add(struct db_rows *rows, uint64_t offset, uint64_t count, uint64_t value)
{
	assert(count && offset >= rows->offset && (rows->has_values || !value));
	add_number(rows, offset - rows->offset);
	bits_add_code(&rows->bits, &rows->bytes, count);
	if (rows->has_values)
		add_number(rows, value);
	rows->offset = offset;
}

void db_rows_finish(struct db_rows *rows, const struct db_group *group, struct buf *out)
{
	bits_end(&rows->bits, &rows->bytes);
	db_group_encode(group, out);
	buf_add_varint(out, 2 * (uint64_t)rows->bytes.size + rows->has_values);
	buf_add(out, rows->bytes.data, rows->bytes.size);
	out->failed |= rows->bytes.failed;
	buf_free(&rows->bytes);
}

bool db_counts_next_group(struct db_counts *c)
{
	struct cursor *in = &c->block.in;
	struct db_group group;
	uint64_t length;

	while (c->rows_left && db_counts_next_row(c))
		continue;
	if (!in->left)
		return false;
	group = db_group_take(in);
	group.context = c->encoded_context =
		group.context.left ? group.context : c->encoded_context;
	if (!db_group_context(&group, &c->context))
		cursor_fail(in);
	length = cursor_varint(in);
	if (c->block.is_format_1) {
		c->rows_left = length;
	} else {
		c->has_values = length % 2;
		c->rows = cursor_over(cursor_take(in, length / 2), (size_t)(length / 2));
	}
	c->event = group.event;
	c->window = group.window;
	c->offset = 0;
	c->bits = (struct bits){ 0 };
	return !in->bad;
}

bool db_counts_next_row(struct db_counts *c)
{
	struct cursor *in = c->block.is_format_1 ? &c->block.in : &c->rows;

	/* Zeros fill the last byte, and no row is all zeros. */
	if (c->block.is_format_1 ? !c->rows_left : !in->left && !c->bits.value)
		return false;
	c->rows_left -= c->block.is_format_1;
	c->offset += take_number(&c->bits, in);
	c->count = bits_take_code(&c->bits, in);
	c->value = c->has_values ? take_number(&c->bits, in) : 0;
	if (in->bad)
		cursor_fail(&c->block.in);
	return !in->bad;
}
