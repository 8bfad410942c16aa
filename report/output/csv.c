/* SPDX-License-Identifier: GPL-2.0-or-later */
/* CSV as RFC 4180 has it, but with LF line ends. */

#include "report/output/layouts.h"
#include "report/output/records.h"

static void write_text(FILE *out, const char *text)
{
	bool quoted = text[strcspn(text, ",;\"\n\t")] || *text == ' ';

	if (quoted)
		putc('"', out);
	/* A spreadsheet would take these for the start of a formula. */
	if (*text && strchr("=+-@\t\n", *text))
		putc('\'', out);
	while (*text) {
		unsigned c;
		size_t length = text_decode(text, &c);

		if (!length || (text_is_control(c) && c != '\n' && c != '\t')) {
			fprintf(out, "\\x%02x", (unsigned char)*text++);
			continue;
		}
		if (c == '"')
			putc('"', out);
		fwrite(text, 1, length, out);
		text += length;
	}
	if (quoted)
		putc('"', out);
}

static void write_record(FILE *out, const struct record *record, size_t number)
{
	for (size_t i = 0; i < record->count; i++) {
		const struct field *field = &record->fields[i];

		if (i)
			putc(',', out);
		if (!number || (field->text && field->is_number))
			fputs(number ? field->text : field->name, out);
		else if (field->text)
			write_text(out, field->text);
	}
	putc('\n', out);
}

static void write_csv(FILE *out, const struct profile *p, const struct view *view)
{
	records_emit(out, p, view, write_record);
}

const struct format csv_format = { .name = "csv",
				   .layouts = 1 << LAYOUT_CALLGRAPH | 1 << LAYOUT_CALLS |
					      1 << LAYOUT_TIMELINE | 1 << LAYOUT_BY,
				   .shows_change = true,
				   .shows_time_change = true,
				   .record = write_record,
				   .list_start = "",
				   .list_end = "",
				   .write = write_csv };
