/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/script/python_code.h"

/* Offsets in any object, in one of bytes, and in a string. */
#define REFERENCES 0
#define TYPE 8
#define BYTES 32
#define STRING_FLAGS 32
#define OLD_BYTECODE 48

#define STRING_IS_COMPACT 0x20
#define STRING_IS_ASCII 0x40
#define MAX_LINE_TABLE (1 << 20)
#define CODE_SIZE 144

/* Converts characters of 1, 2 or 4 bytes to UTF-8.  Surrogate escapes become their raw bytes. */
static bool read_string(const struct reading *r, unsigned minor, uintptr_t address, struct buf *out)
{
	uint8_t head[40], *text;
	size_t length, width;

	if (!script_read(&r->memory, address, head, sizeof(head)))
		return false;
	length = script_word(head + PYTHON_LENGTH);
	width = head[STRING_FLAGS] >> 2 & 7;
	if (!(head[STRING_FLAGS] & STRING_IS_COMPACT) || length >= SCRIPT_MAX_TEXT ||
	    (width != 1 && width != 2 && width != 4))
		return false;
	address += head[STRING_FLAGS] & STRING_IS_ASCII ? (unsigned)python_ascii_offset(minor)
							: (minor < 12 ? 72 : 56);
	if (!(text = script_read_array(&r->memory, address, length * width)))
		return false;
	for (size_t i = 0; i < length; i++) {
		unsigned c = (unsigned)load_uint(text + i * width, width, HOST_IS_BIG_ENDIAN);

		if (c < 0x80 || c >> 7 == 0xdc80 >> 7)
			buf_add_byte(out, (uint8_t)c);
		else
			text_encode(out, c <= 0x10ffff ? c : 0xfffd);
	}
	free(text);
	return !out->failed;
}

static void set_lines(struct script_function *f, size_t from, size_t to, uint32_t line)
{
	for (size_t i = from; i < MIN(to, f->count); i++)
		script_function_set_line(f, i, line);
}

/* Pairs of a length in bytes and a change of line, which before 3.10 comes after that length. */
static void decode_pairs(struct script_function *f, struct cursor in, bool change_comes_first)
{
	uint32_t line = f->first_line;
	size_t at = 0;

	while (in.left >= 2) {
		size_t length = cursor_byte(&in);
		int8_t change = (int8_t)cursor_byte(&in);
		uint32_t next = (uint32_t)((int64_t)line +
					   (change_comes_first && change == INT8_MIN ? 0 : change));

		set_lines(f, at / 2, (at + length) / 2, change_comes_first ? next : line);
		at += length;
		line = next;
	}
	set_lines(f, at / 2, f->count, line);
}

/* Six bits to a byte, low ones first, with the sign in the lowest. */
static uint32_t take_change(struct cursor *in)
{
	uint32_t value = 0, byte = 0x40;

	for (unsigned shift = 0; (byte & 0x40) && shift < 30; shift += 6)
		value |= ((byte = cursor_byte(in)) & 0x3f) << shift;
	return value & 1 ? -(value >> 1) : value >> 1;
}

/*
 * From 3.11 an entry starts with a byte that has its high bit set, its form in the next four, and
 * its number of instructions less one.  Forms 10 to 12 move on by 0 to 2 lines, and 13 and 14 say.
 */
static void decode_entries(struct script_function *f, struct cursor in)
{
	uint32_t line = f->first_line;

	for (size_t at = 0; in.left;) {
		unsigned head = cursor_byte(&in), form = head >> 3 & 15;

		if (!(head & 0x80))
			continue;
		line += form == 13 || form == 14   ? take_change(&in)
			: form == 11 || form == 12 ? form - 10
						   : 0;
		set_lines(f, at, at + head % 8 + 1, line);
		at += head % 8 + 1;
	}
}

static bool fetch(struct reading *r, bool as_sampled, uintptr_t address, void *out, size_t size)
{
	const uint8_t *bytes;

	if (!as_sampled)
		return script_read(&r->memory, address, out, size);
	bytes = script_view(&r->memory, address, size);
	return bytes && memcpy(out, bytes, size);
}

/* Of the object as the sample saw it, or as it is now.  0 if it cannot be read. */
static uint64_t identify(struct reading *r, const struct python_code_layout *l, uintptr_t address,
			 bool as_sampled)
{
	struct {
		uintptr_t address, fields[PYTHON_CODE_FIELDS / 8], name_hash;
		uintptr_t file_length, file_tail[PYTHON_STRING_TAIL / 8];
	} key = { .address = address };
	uintptr_t tail = (uintptr_t)python_ascii_offset(l->minor) - PYTHON_STRING_TAIL;

	if (!fetch(r, as_sampled, address + l->file, key.fields, sizeof(key.fields)) ||
	    !fetch(r, as_sampled, key.fields[1] + PYTHON_STRING_HASH, &key.name_hash, 8) ||
	    !fetch(r, as_sampled, key.fields[0] + PYTHON_LENGTH, &key.file_length, 8) ||
	    !fetch(r, as_sampled, key.fields[0] + tail + key.file_length, key.file_tail,
		   sizeof(key.file_tail)))
		return 0;
	/* Before 3.11 the last of the fields is a spare frame, which comes and goes. */
	key.fields[3] = key.fields[(l->line_table - l->file) / 8];
	return reading_identify(r, (const uintptr_t *)&key, sizeof(key) / sizeof(uintptr_t));
}

/* Whether the object that the sample saw is there now. */
static bool read_code(struct reading *r, const struct python_code_layout *l, uintptr_t address,
		      uintptr_t type, uint64_t identity, uint8_t code[CODE_SIZE])
{
	return script_read(&r->memory, address, code, CODE_SIZE) && script_int(code + REFERENCES) &&
	       script_word(code + TYPE) == type && identity == identify(r, l, address, false);
}

static const struct script_function *load(struct reading *r, const struct python_code_layout *l,
					  uintptr_t address, uintptr_t type, uint64_t identity)
{
	struct script_function like = { .identity = identity }, *f = NULL;
	uint8_t code[CODE_SIZE], *bytecode = NULL, *table = NULL;
	struct buf name = { 0 }, file = { 0 };
	uintptr_t holder, table_size;

	if (!read_code(r, l, address, type, identity, code))
		return NULL;
	holder = l->bytecode ? address : script_word(code + OLD_BYTECODE);
	like.code = holder + (l->bytecode ? l->bytecode : BYTES);
	like.code_size =
		script_read_word(&r->memory, holder + PYTHON_LENGTH) * (l->bytecode ? 2 : 1);
	like.count = (uint32_t)MIN(like.code_size / 2, SCRIPT_MAX_INSTRUCTIONS);
	like.first_line = script_int(code + l->first_line);
	table_size =
		script_read_word(&r->memory, script_word(code + l->line_table) + PYTHON_LENGTH);
	table_size = MIN(table_size, MAX_LINE_TABLE);

	/* Its parts are its own only if it has not been freed meanwhile. */
	if (read_string(r, l->minor, script_word(code + l->file), &file) &&
	    read_string(r, l->minor, script_word(code + l->file + (l->minor < 11 ? 8 : 16)),
			&name) &&
	    (bytecode = script_read_array(&r->memory, like.code, 2 * (size_t)like.count)) &&
	    (table = script_read_array(&r->memory, script_word(code + l->line_table) + BYTES,
				       table_size)) &&
	    read_code(r, l, address, type, identity, code)) {
		bool is_hidden = script_word(code + l->file) == script_word(code + l->file + 8);

		like.name = is_hidden ? "" : buf_text(&name);
		f = script_functions_add(&r->functions, r->memory.tid, &like, buf_text(&file));
	}
	if (f && l->minor >= 11)
		decode_entries(f, cursor_over(table, table_size));
	else if (f)
		decode_pairs(f, cursor_over(table, table_size), l->minor == 10);
	for (size_t i = 0; f && i < f->count; i++)
		if (memchr(l->returns, bytecode[2 * i], sizeof(l->returns)))
			f->instructions[i] |= SCRIPT_MARK;
	free(bytecode);
	free(table);
	buf_free(&name);
	buf_free(&file);
	return f;
}

const struct script_function *python_code_find(struct reading *r,
					       const struct python_code_layout *l,
					       uintptr_t address, uintptr_t code_type)
{
	uint64_t identity = identify(r, l, address, true);
	const struct script_function *f = script_functions_find(&r->functions, identity);

	return f || !identity ? f : load(r, l, address, code_type, identity);
}
