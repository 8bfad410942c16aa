/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libdb/format/counts.h"

/* These lowest bits of a step between offsets are as good as random, and are stored plain. */
#define STEP_BITS 4
#define MOST_STEP_BITS 31

/*
 * Says that a window comes before the CPU, or a table before a group.  It is 0 in two bytes, which
 * no number is written as.
 */
#define MARK "\x80"

static bool take_mark(struct cursor *in)
{
	return in->left >= sizeof(MARK) && memcmp(in->at, MARK, sizeof(MARK)) == 0 &&
	       cursor_take(in, sizeof(MARK));
}

void db_group_encode(const struct db_group *group, struct buf *out)
{
	buf_add_blob(out, group->context.at, group->context.left);
	buf_add_le32(out, group->event);
	if (group->window) {
		buf_add(out, MARK, sizeof(MARK));
		buf_add_varint(out, group->window);
	}
	buf_add_varint(out, (uint32_t)(group->cpu + 1)); /* DB_NONE wraps to 0 */
}

struct db_group db_group_take(struct cursor *in)
{
	struct db_group group = { .context = cursor_blob(in) };

	group.event = cursor_le32(in);
	if (take_mark(in))
		group.window = cursor_varint32(in);
	group.cpu = cursor_varint32(in) - 1;
	return group;
}

bool db_group_context(const struct db_group *group, struct db_context *context)
{
	bool ok = db_context_decode(context, group->context);

	context->cpu = group->cpu;
	return ok;
}

/* Exponential Golomb code: some low bits plain, and the rest plus 1 in Elias gamma code. */
static inline void add_number(struct bits *bits, struct buf *out, uint64_t number, unsigned plain)
{
	bits_add(bits, out, (uint32_t)number & ((1U << plain) - 1), plain);
	bits_add_code(bits, out, 1 + (number >> plain));
}

static inline uint64_t take_number(struct bits *bits, struct cursor *in, unsigned plain)
{
	uint64_t low = bits_take(bits, in, plain);

	return low + ((bits_take_code(bits, in) - 1) << plain);
}

static void move_bytes(struct buf *bytes, struct buf *out)
{
	buf_add(out, bytes->data, bytes->size);
	out->failed |= bytes->failed;
	buf_free(bytes);
}

void db_table_add(struct db_table *table, uint64_t offset)
{
	assert(offset > table->offset || !table->count);
	add_number(&table->bits, &table->bytes, offset - table->offset, STEP_BITS);
	table->offset = offset;
	table->count++;
}

void db_table_finish(struct db_table *table, struct buf *out)
{
	bits_end(&table->bits, &table->bytes);
	buf_add(out, MARK, sizeof(MARK));
	buf_add_varint(out, table->count);
	move_bytes(&table->bytes, out);
}

/* The plain bits hold about half of the mean step, as hot code makes most steps shorter. */
struct db_rows db_rows_begin(bool has_values, const struct db_table *table, uint32_t count)
{
	struct db_rows rows = { .has_values = has_values,
				.has_indexes = table,
				.step_bits = STEP_BITS };

	if (table)
		rows.step_bits = 31 - (unsigned)__builtin_clz(table->count / count / 2 | 1);
	return rows;
}

void db_rows_add(struct db_rows *rows, uint64_t offset, uint64_t count, uint64_t value)
{
	assert(count && offset >= rows->least && (rows->has_values || !value));
	add_number(&rows->bits, &rows->bytes, offset - rows->least, rows->step_bits);
	bits_add_code(&rows->bits, &rows->bytes, count);
	if (rows->has_values)
		add_number(&rows->bits, &rows->bytes, value, STEP_BITS);
	rows->least = offset + rows->has_indexes;
}

void db_rows_finish(struct db_rows *rows, const struct db_group *group, struct buf *out)
{
	bits_end(&rows->bits, &rows->bytes);
	db_group_encode(group, out);
	if (rows->has_indexes)
		buf_add_byte(out, (uint8_t)rows->step_bits);
	buf_add_varint(out, 2 * (uint64_t)rows->bytes.size + rows->has_values);
	move_bytes(&rows->bytes, out);
}

static void take_table(struct db_counts *c)
{
	struct cursor *in = &c->block.in;
	struct bits bits = { 0 };
	uint32_t count = cursor_varint32(in);
	uint64_t offset = 0;

	/* An offset takes over half a byte, so a damaged count cannot ask for much memory. */
	if (c->table || !count || count / 2 > in->left) {
		cursor_fail(in);
		return;
	}
	c->table = calloc(count, sizeof(*c->table));
	c->lacks_memory = !c->table;
	if (c->lacks_memory)
		cursor_fail(in);
	for (; c->table_count < count && !in->bad; c->table_count++)
		c->table[c->table_count] = offset += take_number(&bits, in, STEP_BITS);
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
	if (!c->block.is_format_1 && take_mark(in))
		take_table(c);
	group = db_group_take(in);
	group.context = c->encoded_context =
		group.context.left ? group.context : c->encoded_context;
	c->step_bits = c->table ? cursor_byte(in) : STEP_BITS;
	if (!db_group_context(&group, &c->context) || c->step_bits > MOST_STEP_BITS)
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
	c->index = UINT32_MAX; /* one before the first */
	c->bits = (struct bits){ 0 };
	return !in->bad;
}

bool db_counts_next_row(struct db_counts *c)
{
	struct cursor *in = c->block.is_format_1 ? &c->block.in : &c->rows;
	uint64_t step;

	/* Zeros fill the last byte, and no row is all zeros. */
	if (c->block.is_format_1 ? !c->rows_left : !in->left && !c->bits.value)
		return false;
	c->rows_left -= c->block.is_format_1;
	step = take_number(&c->bits, in, c->step_bits);
	if (!c->table)
		c->offset += step;
	else if (step < c->table_count - (c->index + 1))
		c->offset = c->table[c->index += 1 + (uint32_t)step];
	else
		cursor_fail(in);
	c->count = bits_take_code(&c->bits, in);
	c->value = c->has_values ? take_number(&c->bits, in, STEP_BITS) : 0;
	if (in->bad)
		cursor_fail(&c->block.in);
	return !in->bad;
}

int db_counts_end(struct db_counts *c)
{
	free(c->table);
	c->table = NULL;
	return c->lacks_memory ? -ENOMEM : c->block.in.bad ? -EILSEQ : 0;
}
