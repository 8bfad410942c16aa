/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Each attribute is a tag and its value, by rising tag; a 0 ends them.  The tag is FIRST_TAG plus
 * twice the row, plus 1 for text.  Format 1 began with a set of bits below FIRST_TAG instead.
 */
#include "libdb/format/context.h"

#define FIRST_TAG 8

#define DESCRIBE(name, type, flags)                                                                \
	{ #name, DB_TYPE_##type, flags, offsetof(struct db_context, name) },

const struct db_attribute db_attributes[DB_ATTRIBUTE_COUNT] = { DB_ATTRIBUTES(DESCRIBE) };

_Static_assert(DB_ATTRIBUTE_COUNT <= 64, "a set of attributes is a 64-bit mask");

struct db_value db_context_get(const struct db_context *c, unsigned attribute)
{
	const void *field = (const char *)c + db_attributes[attribute].offset;
	const db_text *text = field;
	const db_number *number = field;
	const db_id *id = field;

	if (db_attributes[attribute].type == DB_TYPE_text)
		return (struct db_value){ **text, *text, 0 };
	if (db_attributes[attribute].type == DB_TYPE_id)
		return (struct db_value){ *id != DB_NO_id, NULL, *id };
	return (struct db_value){ *number != DB_NO_number, NULL, *number };
}

void db_context_set(struct db_context *c, unsigned attribute, struct db_value value)
{
	void *field = (char *)c + db_attributes[attribute].offset;

	if (db_attributes[attribute].type == DB_TYPE_text)
		*(db_text *)field = value.is_present && value.text ? value.text : DB_NO_text;
	else if (db_attributes[attribute].type == DB_TYPE_id)
		*(db_id *)field = value.is_present ? (db_id)value.number : DB_NO_id;
	else
		*(db_number *)field = value.is_present ? value.number : DB_NO_number;
}

uint64_t db_attributes_with(unsigned flag)
{
	uint64_t set = 0;

	for (unsigned i = 0; i < DB_ATTRIBUTE_COUNT; i++)
		set |= (uint64_t)((db_attributes[i].flags & flag) != 0) << i;
	return set;
}

void db_context_drop(struct db_context *c, uint64_t attributes)
{
	for (unsigned i = 0; i < DB_ATTRIBUTE_COUNT; i++)
		if (attributes >> i & 1)
			db_context_set(c, i, (struct db_value){ 0 });
}

void db_context_encode(const struct db_context *c, struct buf *out)
{
	for (unsigned i = 0; i < DB_ATTRIBUTE_COUNT; i++) {
		struct db_value value = db_context_get(c, i);

		if (!value.is_present)
			continue;
		buf_add_varint(out, FIRST_TAG + 2 * i + (value.text != NULL));
		if (value.text)
			buf_add_string(out, value.text);
		else
			buf_add_varint(out, value.number);
	}
	buf_add(out, c->unknown.at, c->unknown.left);
	buf_add_byte(out, 0);
}

static void take_format_1(struct db_context *c, uint64_t fields, struct cursor *in)
{
	if (fields & 1)
		c->app = cursor_string(in);
	if (fields & 2) {
		c->tgid = cursor_varint32(in);
		c->tid = cursor_varint32(in);
		c->thread = cursor_string(in);
	}
	if (fields & 4) {
		c->region_tgid = cursor_varint32(in);
		c->region_start = cursor_varint(in);
		c->region_end = c->region_start + cursor_varint(in);
		c->region_key = cursor_varint(in);
	}
}

void db_context_take(struct db_context *c, struct cursor *in)
{
	const uint8_t *start = in->at;
	uint64_t tag = cursor_varint(in);

	*c = DB_NO_CONTEXT;
	if (tag < FIRST_TAG)
		take_format_1(c, tag, in);
	for (; tag >= FIRST_TAG; start = in->at, tag = cursor_varint(in)) {
		struct db_value value = { true, tag % 2 ? cursor_string(in) : NULL, 0 };

		value.number = value.text ? 0 : cursor_varint(in);
		if ((tag - FIRST_TAG) / 2 < DB_ATTRIBUTE_COUNT) {
			db_context_set(c, (unsigned)(tag - FIRST_TAG) / 2, value);
		} else if (!in->bad) {
			c->unknown.at = c->unknown.left ? c->unknown.at : start;
			c->unknown.left = (size_t)(in->at - c->unknown.at);
		}
	}
}

bool db_context_decode(struct db_context *c, struct cursor in)
{
	*c = DB_NO_CONTEXT;
	if (in.left)
		db_context_take(c, &in);
	return !in.bad;
}
