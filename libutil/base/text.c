/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/base/text.h"

size_t text_decode(const char *text, unsigned *character)
{
	static const unsigned smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *p = (const unsigned char *)text;
	size_t length = p[0] >= 0xf0 ? 4 : p[0] >= 0xe0 ? 3 : 2;
	unsigned c = p[0] & 0x7fU >> length;

	*character = p[0];
	if (p[0] < 0x80)
		return 1;
	if (p[0] < 0xc0 || p[0] > 0xf4)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((p[i] & 0xc0) != 0x80)
			return 0;
		c = c << 6 | (p[i] & 0x3f);
	}
	if (c < smallest[length] || c > 0x10ffff || (c >= 0xd800 && c < 0xe000))
		return 0;
	*character = c;
	return length;
}

void text_encode(struct buf *out, unsigned character)
{
	unsigned tail = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;

	buf_add_byte(out, (uint8_t)(0xff80 >> tail | character >> 6 * tail));
	while (tail--)
		buf_add_byte(out, (uint8_t)(0x80 | (character >> 6 * tail & 0x3f)));
}

bool text_is_control(unsigned c)
{
	return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
	       (c >= 0x2066 && c <= 0x2069) || c == 0xfffe || c == 0xffff;
}

/* Of the characters in "special", controls are written as they are, and others as entities. */
static size_t print_escaped(FILE *out, const char *text, const char *special)
{
	size_t written = 0;

	while (*text) {
		size_t length = 0;
		bool is_special;
		unsigned c;

		while (!*special && text[length] >= ' ' && text[length] <= '~')
			length++;
		if (length) {
			fwrite(text, 1, length, out);
			written += length;
			text += length;
			continue;
		}
		length = text_decode(text, &c);
		is_special = *special && strchr(special, *text);

		if (is_special && !text_is_control(c)) {
			fprintf(out, "&#%d;", *text++);
			continue;
		}
		if (!length || (text_is_control(c) && !is_special)) {
			fprintf(out, "\\x%02x", (unsigned char)*text++);
			written += 4;
			continue;
		}
		while (length--)
			putc_unlocked(*text++, out);
		written++;
	}
	return written;
}

size_t text_print(FILE *out, const char *text)
{
	return print_escaped(out, text, "");
}

void text_print_with_tabs(FILE *out, const char *text)
{
	print_escaped(out, text, "\t");
}

void text_print_xml(FILE *out, const char *text)
{
	putc('"', out);
	print_escaped(out, text, "\"&<>");
	putc('"', out);
}

void text_print_json(FILE *out, const char *text)
{
	putc('"', out);
	while (*text) {
		unsigned c;
		size_t length = text_decode(text, &c);

		if (!length)
			fprintf(out, "\\\\x%02x", c);
		else if (text_is_control(c))
			fprintf(out, "\\u%04x", c);
		else if (c == '"' || c == '\\')
			fprintf(out, "\\%c", (int)c);
		else
			fwrite(text, 1, length, out);
		text += length ? length : 1;
	}
	putc('"', out);
}

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

char *text_trim(char *text)
{
	size_t length;

	while (isspace((unsigned char)*text))
		text++;
	length = strlen(text);
	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = 0;
	return text;
}
