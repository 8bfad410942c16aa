/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/jit.h"

#include "libdb/cache/kept.h"
#include "libutil/os/lines.h"
#include "libutil/os/log.h"
#include "report/base/memory.h"

/* "START SIZE NAME", the numbers in hex. */
static bool parse_line(char *line, struct symbol *symbol)
{
	char *size, *name;

	symbol->start = strtoull(line, &size, 16);
	symbol->end = symbol->start + strtoull(size, &name, 16);
	if (size == line || name == size || (*name != ' ' && *name != '\t'))
		return false;
	symbol->name = text_trim(name);
	return true;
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

/* The map has no times.  Where memory was used twice, nobody can tell which code a sample saw. */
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
	struct symbol symbol = { .sized = true };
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
		if (!parse_line(line, &symbol)) {
			first_bad = first_bad || !*text_trim(line) ? first_bad : lines.number;
		} else if (symbol.start < image->region_end && symbol.end > image->region_start &&
			   *symbol.name) {
			symbol.name = memory_intern(symbol.name);
			symtab_add(&image->symbols, symbol);
		}
	}
	lines_close(&lines);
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
