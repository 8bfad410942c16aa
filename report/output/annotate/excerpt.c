/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/annotate/excerpt.h"

#include "report/base/memory.h"
#include "report/output/annotate/disassembler.h"
#include "report/output/annotate/sources.h"

#define CONTEXT_LINES 8
#define CONTEXT_BYTES 128 /* of a function too long to be shown whole */
#define SHOWN_WHOLE 2048

struct hit {
	struct source_line source;
	uint64_t address, samples;
};

static void add_line(struct excerpt *e, uint64_t samples, const char *place, const char *text)
{
	*APPEND(e->lines, e->count) = (struct excerpt_line){ samples, place, memory_intern(text) };
}

static int compare_hits(const void *left, const void *right)
{
	const struct hit *a = left, *b = right;
	int order = sources_compare(a->source, b->source);

	return order ? order : COMPARE(a->address, b->address);
}

/* By line if there is DWARF, and then by address. */
static struct hit *sorted_hits(const struct sample *members, size_t count, struct dwarf *dwarf)
{
	struct hit *hits = memory_zeroed(count, sizeof(*hits));

	for (size_t i = 0; i < count; i++)
		hits[i] = (struct hit){ dwarf_location(dwarf, members[i].at->address),
					members[i].at->address, members[i].count };
	array_sort(hits, count, sizeof(*hits), compare_hits);
	return hits;
}

static void add_file(struct excerpt *e, const struct source_file *source, const struct hit *hit,
		     const struct hit *end)
{
	unsigned context = source->path ? CONTEXT_LINES : 0, line = 0, last = 0;

	add_line(e, 0, "",
		 source->path ? hit->source.file
			      : memory_intern_printf("%s (not found)", hit->source.file));
	while (hit < end || line <= MIN(last, source->lines.count)) {
		uint64_t samples = 0;

		if (hit < end && (line > last || !line) && hit->source.line > line + context) {
			if (line)
				add_line(e, 0, "", "...");
			line = hit->source.line - context;
		}
		for (; hit < end && hit->source.line == line; hit++) {
			samples += hit->samples;
			last = line + context;
		}
		if (samples || (line && line <= source->lines.count))
			add_line(e, samples, memory_intern_printf("%u", line),
				 line && line <= source->lines.count ? source->lines.items[line - 1]
								     : "");
		line++;
	}
}

const char *excerpt_why_no_lines(const struct image *image)
{
	if (image_is_missing(image))
		return "The build that ran has been replaced or removed; put it under "
		       "--image-path.";
	return "There is no line information for this; build it with -g, or install its debug "
	       "files.";
}

struct excerpt excerpt_source(const struct annotation *a, const struct sample *members,
			      size_t count, struct dwarf *dwarf)
{
	struct excerpt e = { .trouble = excerpt_why_no_lines(members->at->image) };
	struct hit *hits = sorted_hits(members, count, dwarf), *first = hits, *end;
	const struct source_file *source;
	uint64_t nowhere = 0;
	bool found = false;

	for (; first < hits + count && first->source.file; first = end) {
		for (end = first; end < hits + count && end->source.file == first->source.file;)
			end++;
		source = sources_read(a, first->source.file, members->at->image);
		found |= source->path != NULL;
		add_file(&e, source, first, end);
	}
	for (; first < hits + count; first++)
		nowhere += first->samples;
	if (e.count && !found) {
		e.trouble = memory_intern_printf(
			"Cannot find %s; give its folder by --search-dirs.", hits->source.file);
		e.count = 0;
	}
	if (e.count && nowhere)
		add_line(&e, nowhere, "", "(code with no line)");
	free(hits);
	return e;
}

/* Returns the address of the next. */
static uint64_t add_instruction(struct excerpt *e, struct disassembler *d, uint64_t address,
				const struct hit **hit, const struct hit *end, bool shown)
{
	const char *text = "(no code here)";
	size_t length = disassembler_next(d, address, &text);
	uint64_t samples = 0, next = address + MAX(length, 1);

	for (; *hit < end && (*hit)->address < next; ++*hit)
		samples += (*hit)->samples;
	if (shown)
		add_line(e, samples, memory_intern_printf("%" PRIx64, address), text);
	else if (e->count && *e->lines[e->count - 1].place)
		add_line(e, 0, "", "...");
	return next;
}

struct excerpt excerpt_assembly(const struct sample *members, size_t count)
{
	const struct symbol *symbol = members->at->symbol;
	const struct image *image = members->at->image;
	struct excerpt e = {
		.trouble = image->recorded.kind == DB_IMAGE_KERNEL
				   ? "The kernel's code is not at hand; give --vmlinux=FILE."
				   : "The code is not at hand."
	};
	struct errmsg err = { "" };
	struct disassembler *d = image->object ? disassembler_open(image, NULL, &err) : NULL;
	struct hit *hits = sorted_hits(members, count, NULL);
	const struct hit *hit = hits, *end = hits + count;
	uint64_t address = symbol ? symbol->start : 0;

	e.trouble = *err.text ? memory_intern(err.text) : e.trouble;
	while (d && symbol && address < symbol->end && object_bytes_at(image->object, address).left)
		address = add_instruction(
			&e, d, address, &hit, end,
			symbol->end - symbol->start <= SHOWN_WHOLE ||
				(hit < end && hit->address < address + CONTEXT_BYTES) ||
				(hit > hits && address < hit[-1].address + CONTEXT_BYTES));
	/* With no symbol, only the sampled addresses are known to start an instruction. */
	while (d && hit < end) {
		if (e.count && hit->address != address)
			add_line(&e, 0, "", "...");
		address = add_instruction(&e, d, hit->address, &hit, end, true);
	}
	if (d)
		disassembler_close(d);
	free(hits);
	return e;
}
