/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/jit.h"

#include "libdb/cache/kept.h"
#include "libutil/os/lines.h"
#include "libutil/os/log.h"
#include "report/base/memory.h"

/* "START SIZE NAME", the numbers in hex.  From a jitdump, more follows the size. */
struct map_line {
	struct symbol symbol;
	bool is_piece, is_source;
	uint64_t loaded_ms, moved_from, source_line;
};

static bool parse_line(char *line, struct map_line *out)
{
	char *size, *name;

	*out = (struct map_line){ .symbol = { .sized = true, .start = strtoull(line, &size, 16) } };
	out->symbol.end = out->symbol.start + strtoull(size, &name, 16);
	if (size == line || name == size)
		return false;
	if ((out->is_source = *name == ':'))
		out->source_line = strtoull(name + 1, &name, 10);
	if ((out->is_piece = *name == '@'))
		out->loaded_ms = strtoull(name + 1, &name, 10);
	if (out->is_piece && *name == '<')
		out->moved_from = strtoull(name + 1, &name, 16);
	if (*name != ' ' && *name != '\t')
		return false;
	out->symbol.name = text_trim(name);
	return true;
}

struct map_reader {
	struct image *image;
	const char *file;
	size_t taken_lines;    /* those after them are for the next piece */
	struct intmap latest;  /* from an address to a place in "pieces", plus 1 */
	size_t *pieces, count; /* the last that started at each */
};

static void take_source(struct map_reader *r, const struct map_line *line)
{
	struct jitcode *j = &r->image->jit;

	r->file = *line->symbol.name ? memory_intern(line->symbol.name) : r->file;
	*APPEND(j->lines, j->line_count) =
		(struct jit_line){ line->symbol.start, { r->file, (unsigned)line->source_line } };
}

/* V8 ends a function's name with " FILE:LINE:COLUMN", which gives a file whose length is known. */
static const char *recover_file(const char *file, const char *function)
{
	const char *end = function + strlen(function);
	size_t length;

	if (!file || *file != '?')
		return file;
	length = strtoul(file + 1, NULL, 10);
	for (int field = 0; field < 2 && end; field++)
		end = memrchr(function, ':', (size_t)(end - function));
	return end && (size_t)(end - function) > length && *(end - length - 1) == ' '
		       ? memory_intern_printf("%.*s", (int)length, end - length)
		       : NULL;
}

/* Gives a piece that has moved the name that it had. */
static void take_piece(struct map_reader *r, struct map_line *line)
{
	struct jitcode *j = &r->image->jit;
	struct jit_piece piece = { .name = line->symbol.name,
				   .first_line = r->taken_lines,
				   .line_count = j->line_count - r->taken_lines,
				   .lines_start = line->symbol.start };
	uint32_t place = line->moved_from ? intmap_find(&r->latest, line->moved_from, 0) : 0;

	for (; r->taken_lines < j->line_count; r->taken_lines++)
		j->lines[r->taken_lines].source.file =
			recover_file(j->lines[r->taken_lines].source.file, piece.name);
	if (line->moved_from)
		piece = place ? j->pieces[r->pieces[place - 1]] : (struct jit_piece){ .name = "" };
	line->symbol.name = piece.name;
	if (!*piece.name || line->symbol.end - line->symbol.start > UINT32_MAX)
		return;
	piece.start = line->symbol.start;
	piece.end = line->symbol.end;
	piece.loaded_ms = line->loaded_ms;
	memory_need((place = intmap_number(&r->latest, piece.start, 0, (uint32_t)r->count + 1)));
	*(place > r->count ? APPEND(r->pieces, r->count) : &r->pieces[place - 1]) = j->count;
	*APPEND(j->pieces, j->count) = piece;
}

static void take_line(struct map_reader *r, struct map_line *line)
{
	if (line->is_source) {
		take_source(r, line);
	} else if (line->symbol.start < r->image->region_end &&
		   line->symbol.end > r->image->region_start) {
		line->symbol.name = memory_intern(line->symbol.name);
		if (line->is_piece)
			take_piece(r, line);
		if (*line->symbol.name)
			symtab_add(&r->image->symbols, line->symbol);
	} else {
		r->image->jit.line_count = r->taken_lines;
	}
}

static int compare_starts(const void *a, const void *b)
{
	const struct symbol *x = a, *y = b;

	return x->start != y->start ? COMPARE(x->start, y->start) : strcmp(x->name, y->name);
}

/* A map that is written anew lists most of its code again. */
static void drop_repeats(struct symtab *table)
{
	struct symbol *symbols = table->symbols;
	size_t kept = 0;

	for (size_t i = 0; i < table->count; i++) {
		struct symbol *last = kept ? &symbols[kept - 1] : NULL;

		if (last && last->start == symbols[i].start && last->name == symbols[i].name)
			last->end = MAX(last->end, symbols[i].end);
		else
			symbols[kept++] = symbols[i];
	}
	table->count = kept;
}

/* A perf map has no times, so where memory was used twice a sample may have seen either. */
static void mark_rivals(struct symtab *table)
{
	const char **rivals = memory_zeroed(table->count, sizeof(*rivals));
	struct symbol *symbols = table->symbols;

	array_sort(symbols, table->count, sizeof(*symbols), compare_starts);
	drop_repeats(table);
	for (size_t i = 1, furthest = 0; i < table->count; i++) {
		if (symbols[i].start < symbols[furthest].end &&
		    symbols[i].name != symbols[furthest].name) {
			rivals[i] = symbols[furthest].name;
			rivals[furthest] = symbols[i].name;
		}
		if (symbols[i].end > symbols[furthest].end)
			furthest = i;
	}
	for (size_t i = 0; i < table->count; i++)
		if (rivals[i])
			symbols[i].name =
				memory_intern_printf("%s (or %s)", symbols[i].name, rivals[i]);
	free(rivals);
}

void jit_load(struct image *image)
{
	const char *path = image_kept_path(image, KEPT_TEXT_MAP);
	struct map_reader reader = { .image = image };
	struct map_line parsed;
	unsigned long first_bad = 0;
	bool is_behind = false;
	struct lines lines;
	struct stat st;
	char *line;

	if (!image->recorded.id.size)
		return;
	lines_open(&lines, file_open_regular(AT_FDCWD, path, &st));
	while ((line = lines_next(&lines))) {
		is_behind = strcmp(line, KEPT_MAP_ANEW) == 0;
		if (is_behind)
			continue;
		if (parse_line(line, &parsed))
			take_line(&reader, &parsed);
		else
			first_bad = first_bad || !*text_trim(line) ? first_bad : lines.number;
	}
	lines_close(&lines);
	intmap_free(&reader.latest);
	free(reader.pieces);
	jitcode_finish(&image->jit);
	if (first_bad)
		log_line("warning: %s:%lu: expected START SIZE NAME, as in a perf map; such lines "
			 "are "
			 "passed over",
			 path, first_bad);
	if (is_behind)
		log_line("warning: names in %s may be out of date, as its latest map did not fit "
			 "in the "
			 "session; raise --max-size",
			 image->name);
	mark_rivals(&image->symbols);
}
