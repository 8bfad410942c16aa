/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --assembly: the functions that have samples, with a count for each instruction. */

#include "libutil/os/log.h"
#include "report/base/memory.h"
#include "report/output/annotate/disassembler.h"
#include "report/output/annotate/margin.h"
#include "report/output/annotate/sources.h"
#include "report/symbols/dwarf.h"

#define MOST_BY_COUNT 50 /* functions of an image; more go by address */
#define MOST_SKIPPED 5	 /* lines of source with no code that are shown for context */

struct listing {
	const struct annotation *annotation;
	const struct image *image;
	struct disassembler *disassembler;
	struct dwarf *dwarf;
	struct source_line shown; /* the last line of source */
	unsigned furthest;	  /* in that file */
};

static void print_source(struct listing *l, uint64_t address)
{
	struct source_line now = dwarf_location(l->dwarf, address);
	const struct source_file *source;
	unsigned first = now.line;

	if (!now.file || !now.line || (now.file == l->shown.file && now.line == l->shown.line) ||
	    !sources_wanted(l->annotation, now.file))
		return;
	source = sources_read(l->annotation, now.file, l->image);
	if (now.file != l->shown.file)
		l->furthest = now.line;
	else if (now.line > l->furthest && now.line - l->furthest <= MOST_SKIPPED)
		first = l->furthest + 1;
	for (unsigned line = first; line <= now.line && line <= source->lines.count; line++)
		margin_line(stdout, l->annotation, NULL, 0, source->lines.items[line - 1], NULL);
	if (now.line > source->lines.count)
		margin_line(stdout, l->annotation, NULL, 0,
			    memory_intern_printf("%s:%u", now.file, now.line), NULL);
	l->shown = now;
	l->furthest = MAX(l->furthest, now.line);
}

/* Takes the samples that fall within the instruction.  Returns the address after it. */
static uint64_t print_instruction(struct listing *l, uint64_t address,
				  const struct sample **members, const struct sample *end)
{
	const char *text = "(no code here)";
	size_t length = disassembler_next(l->disassembler, address, &text), count = 0;
	struct buf line = { 0 };

	length = MAX(length, 1);
	while (*members + count < end && (*members)[count].at->address < address + length)
		count++;
	print_source(l, address);
	buf_printf(&line, "%8" PRIx64 ":\t%s", address, text);
	margin_line(stdout, l->annotation, *members, count, buf_text(&line), NULL);
	buf_free(&line);
	*members += count;
	return address + length;
}

static void print_function(struct listing *l, const struct row *row)
{
	const struct sample *members = row->members, *end = members + row->count;
	const struct symbol *symbol = members->at->symbol;
	uint64_t address = symbol ? symbol->start : members->at->address;

	margin_line(stdout, l->annotation, NULL, 0, "", NULL);
	printf("%0*" PRIx64 " <", 2 * (int)object_word_size(l->image->object), address);
	text_print(stdout, row->name);
	fputs(">:", stdout);
	text_print(stdout, margin_total(l->annotation, row));
	putchar('\n');
	l->shown = (struct source_line){ 0 };
	while (symbol && address < symbol->end && object_bytes_at(l->image->object, address).left)
		address = print_instruction(l, address, &members, end);
	/* With no symbol, only the sampled addresses are known to start an instruction. */
	while (members < end) {
		if (members->at->address != address)
			margin_line(stdout, l->annotation, NULL, 0, "\t...", NULL);
		address = print_instruction(l, members->at->address, &members, end);
	}
}

static struct rows chosen_functions(const struct annotation *a, const struct row *image)
{
	struct rows rows = rows_split(image->members, image->count, LEVEL_SYMBOL, a->demangle);
	size_t kept = 0;

	rows_apply_threshold(&rows, a->profile->sets[0]->total, a->threshold);
	for (size_t i = 0; i < rows.count; i++)
		if (sources_wanted(a, rows.items[i].source.file ? rows.items[i].source.file : ""))
			rows.items[kept++] = rows.items[i];
	rows.count = kept;
	rows_sort(&rows,
		  &(struct order){ { kept > MOST_BY_COUNT ? SORT_VMA : SORT_SAMPLE }, 1, false });
	return rows;
}

/* Returns whether there was anything to show. */
static bool print_image(const struct annotation *a, const struct row *row)
{
	struct listing l = { .annotation = a, .image = row->members->at->image };
	const char *about[] = {
		a->source ? "Assembly and source, with the samples of each instruction"
			  : "Assembly, with the samples of each instruction",
		NULL
	};
	struct rows functions = chosen_functions(a, row);
	struct errmsg err;

	errmsg_set(&err, 0, "the code of %s is not at hand, so its %s %s are not shown%s",
		   l.image->name, profile_amount(a->profile, row->all_samples).text,
		   profile_unit(a->profile),
		   l.image->recorded.kind == DB_IMAGE_KERNEL ? "; give --vmlinux=FILE" : "");
	if (functions.count && l.image->object)
		l.disassembler = disassembler_open(l.image, a->disassembler_options, &err);
	if (l.disassembler) {
		l.dwarf = a->source ? dwarf_open(l.image) : NULL;
		margin_heading(stdout, a, about);
		margin_line(stdout, a, NULL, 0, l.image->name, ":");
		for (size_t i = 0; i < functions.count; i++)
			print_function(&l, &functions.items[i]);
		dwarf_close(l.dwarf);
		disassembler_close(l.disassembler);
	} else if (functions.count) {
		log_line("warning: %s", err.text);
	}
	free(functions.items);
	return l.disassembler;
}

int annotate_assembly(const struct annotation *a, struct errmsg *err)
{
	struct rows images = rows_split(a->profile->samples, a->profile->sample_count, LEVEL_IMAGE,
					DEMANGLE_NONE);
	bool shown = false;

	rows_sort(&images, &(struct order){ 0 });
	for (size_t i = 0; i < images.count; i++)
		shown |= print_image(a, &images.items[i]);
	free(images.items);
	return shown ? 0
		     : errmsg_set(err, -ENODATA,
				  "no function is left to disassemble; lower --threshold, or give "
				  "the binaries by --image-path");
}
