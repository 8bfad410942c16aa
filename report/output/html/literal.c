/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/html/literal.h"

#include "report/base/memory.h"

static const char base64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/* Within a script element, only a "<" could start anything. */
void literal_string(FILE *out, const char *text)
{
	putc('"', out);
	for (text = memory_harmless_with_tabs(text ? text : ""); *text; text++)
		if (strchr("\"\\<\t", *text))
			fprintf(out, "\\u%04x", (unsigned)*text);
		else
			putc(*text, out);
	putc('"', out);
}

void literal_strings(FILE *out, struct strlist list)
{
	putc('[', out);
	for (size_t i = 0; i < list.count; i++) {
		fputs(i ? ", " : "", out);
		literal_string(out, list.items[i]);
	}
	putc(']', out);
	strlist_free(&list);
}

struct literal_numbers literal_numbers_begin(FILE *out)
{
	putc('"', out);
	return (struct literal_numbers){ .out = out };
}

static void add_bits(struct literal_numbers *n, uint32_t bits, unsigned count)
{
	n->bits = n->bits << count | bits;
	for (n->bit_count += count; n->bit_count >= 6; n->bit_count -= 6)
		putc_unlocked(base64[n->bits >> (n->bit_count - 6) & 63], n->out);
}

void literal_numbers_add(struct literal_numbers *n, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		add_bits(n, (number & 0x7f) | 0x80, 8);
	add_bits(n, (uint32_t)number, 8);
}

void literal_numbers_end(struct literal_numbers *n)
{
	if (n->bit_count)
		add_bits(n, 0, 6 - n->bit_count);
	putc('"', n->out);
}
