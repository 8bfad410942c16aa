/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/html/source.h"

#include "report/base/memory.h"
#include "report/output/annotate/excerpt.h"
#include "report/output/annotate/sources.h"
#include "report/output/html/literal.h"

#define CONTEXT_LINES 8

/* A source is stale if it is newer than its binary.  With no binary, the profile's end serves. */
static const struct source_file *read_file(const struct source *s, const char *name)
{
	struct object profile = { .st.st_mtim.tv_sec = (time_t)(s->sampled_ms / 1000 + 1) };
	struct image as_sampled = { .name = "the profile", .object = &profile };

	return sources_read(s->annotation, name, s->image->object ? s->image : &as_sampled);
}

void source_add(struct source *s, struct source_line line, bool with_context)
{
	size_t last;

	if (!line.file || !line.line)
		return;
	*APPEND(s->lines, s->count) = line;
	if (!with_context)
		return;
	last = MIN(read_file(s, line.file)->lines.count, (size_t)line.line + CONTEXT_LINES);
	for (unsigned n = line.line - MIN(line.line - 1, CONTEXT_LINES); n <= last; n++)
		*APPEND(s->lines, s->count) = (struct source_line){ line.file, n };
}

static int compare_lines(const void *left, const void *right)
{
	return sources_compare(*(const struct source_line *)left,
			       *(const struct source_line *)right);
}

static void sort_and_merge(struct source *s)
{
	size_t kept = 0;

	array_sort(s->lines, s->count, sizeof(*s->lines), compare_lines);
	for (size_t i = 0; i < s->count; i++)
		if (!kept || sources_compare(s->lines[kept - 1], s->lines[i]) != 0)
			s->lines[kept++] = s->lines[i];
	s->count = kept;
}

/* Returns the index of the first line of the next file. */
static size_t write_file(FILE *out, const struct source *s, size_t first)
{
	const char *name = s->lines[first].file;
	const struct source_file *file = read_file(s, name);
	size_t i;

	fputs("{\"name\": ", out);
	literal_string(out, name);
	fprintf(out, ", \"found\": %s, \"lines\": [", file->path ? "true" : "false");
	for (i = first; i < s->count && s->lines[i].file == name; i++) {
		unsigned n = s->lines[i].line;

		fprintf(out, "%s[%u,", i > first ? ",\n" : "", n);
		literal_string(out, n <= file->lines.count ? file->lines.items[n - 1] : NULL);
		putc(']', out);
	}
	fputs("]}", out);
	return i;
}

void source_write(FILE *out, struct source *s)
{
	if (!s->count) {
		literal_string(out, excerpt_why_no_lines(s->image));
		return;
	}
	sort_and_merge(s);
	for (size_t i = 0; i < s->count;) {
		fputs(i ? ",\n" : "[", out);
		i = write_file(out, s, i);
	}
	putc(']', out);
}

size_t source_row(const struct source *s, struct source_line line)
{
	const struct source_line *found =
		s->count ? bsearch(&line, s->lines, s->count, sizeof(line), compare_lines) : NULL;

	return found ? 1 + (size_t)(found - s->lines) : 0;
}

void source_free(struct source *s)
{
	free(s->lines);
}
