/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * gprof's gmon.out, for one image, in that image's word size and byte order.  A bin holds 16 bits,
 * but gprof adds up histograms of one range, so a larger count takes several.
 */

#include "libutil/os/log.h"
#include "report/base/memory.h"
#include "report/base/output.h"
#include "report/model/arcs.h"
#include "report/model/tree.h"
#include "report/output/format.h"

#define BIN_SIZE 2
#define MAX_BIN 0xffff
#define MAX_GAP 16	     /* empty bins that are cheaper than a new histogram */
#define MAX_SUM INT32_MAX    /* of a bin in gprof */
#define ELSEWHERE (1U << 30) /* for a module's sections that come before .text */

enum {
	TAG_HISTOGRAM,
	TAG_ARC
};

struct bin {
	uint64_t address, count;
};

struct gmon {
	FILE *out;
	const struct image *image;
	size_t word_size;
	bool big_endian;
	bool is_timed; /* then bins are of milliseconds */
	uint64_t base; /* of a module's .text, which gprof takes to be at 0 */
	struct bin *bins;
	size_t bin_count;
	uint64_t unnamed;
};

static uint64_t address_in(const struct gmon *g, uint64_t address)
{
	return address >= g->base ? address - g->base : address + ELSEWHERE;
}

static int compare_bins(const void *a, const void *b)
{
	return COMPARE(((const struct bin *)a)->address, ((const struct bin *)b)->address);
}

static void fill_bins(struct gmon *g, const struct profile *p, double threshold)
{
	struct rows rows = rows_split(p->samples, p->sample_count, LEVEL_SYMBOL, DEMANGLE_NONE);
	size_t kept = 0;

	for (const struct row *row = rows.items; row < rows.items + rows.count; row++) {
		const struct symbol *symbol = row->members->at->symbol;

		if (row->members->at->image != g->image ||
		    rows_percent(row->all_samples, p->sets[0]->event->total) < threshold)
			continue;
		g->unnamed += symbol ? 0 : row->all_samples;
		for (size_t i = 0; symbol && i < row->count; i++) {
			uint64_t address = row->members[i].at->address & ~UINT64_C(1);

			/* gprof gives a bin that two functions share to the second. */
			if (address + 1 >= symbol->end && address > symbol->start)
				address -= BIN_SIZE;
			*APPEND(g->bins, g->bin_count) =
				(struct bin){ address_in(g, address), row->members[i].count };
		}
	}
	free(rows.items);
	array_sort(g->bins, g->bin_count, sizeof(*g->bins), compare_bins);
	for (size_t i = 0; i < g->bin_count; i++)
		if (kept && g->bins[kept - 1].address == g->bins[i].address)
			g->bins[kept - 1].count += g->bins[i].count;
		else
			g->bins[kept++] = g->bins[i];
	g->bin_count = kept;
	for (size_t i = 0; g->is_timed && i < kept; i++)
		g->bins[i].count = (g->bins[i].count + 500) / 1000;
}

static struct gmon open_gmon(const struct profile *p, const struct view *view)
{
	struct gmon g = { .image = format_one_image(p),
			  .word_size = 8,
			  .is_timed = profile_is_timed(p) };
	const struct object *object = g.image ? g.image->object : NULL;
	Elf_Scn *text;
	GElf_Shdr header;

	if (object) {
		g.word_size = object_word_size(object);
		g.big_endian = object_is_big_endian(object);
		if (object->header.e_type == ET_REL &&
		    (text = object_section_named(object, ".text", &header)))
			g.base = object_section_address(object, elf_ndxscn(text), &header);
		g.base = g.base == OBJECT_NOWHERE ? 0 : g.base;
		fill_bins(&g, p, view->threshold);
	}
	return g;
}

static int check_gmon(const struct profile *p, const struct view *view, struct errmsg *err)
{
	struct gmon g = open_gmon(p, view);
	int result = tree_check(p, err);

	if (!g.image)
		result = errmsg_set(err, -EINVAL,
				    "gprof takes one image at a time; name one of those that "
				    "tallyreport lists");
	else if (!g.image->object)
		result = errmsg_set(
			err, -ENOENT,
			"gprof needs the file of %s, which is not at hand; give it by %s",
			g.image->name,
			g.image->recorded.kind == DB_IMAGE_KERNEL ? "--vmlinux" : "--image-path");
	else if (!g.bin_count && view->threshold > 0)
		result = errmsg_set(err, -ENODATA,
				    "no named function of %s reaches the threshold; lower it",
				    g.image->name);
	else if (!g.bin_count)
		result = errmsg_set(err, -ENODATA,
				    "no samples of %s are in named functions; give its unstripped "
				    "file by --image-path",
				    g.image->name);
	for (size_t i = 0; result == 0 && i < g.bin_count; i++)
		if (g.bins[i].count > MAX_SUM)
			result = errmsg_set(err, -ERANGE,
					    "one address has %" PRIu64
					    " samples, which is more than gprof can count; choose "
					    "a shorter time with --since",
					    g.bins[i].count);
	free(g.bins);
	return result;
}

static void put(const struct gmon *g, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		putc((int)(value >> 8 * (g->big_endian ? size - 1 - i : i) & 0xff), g->out);
}

static void write_histograms(const struct gmon *g, struct bin *first, const struct bin *end)
{
	static const char units[2][15] = { "samples", "seconds" };
	uint64_t low = first->address, high = end[-1].address + BIN_SIZE;
	bool more = true;

	while (more) {
		struct bin *bin = first;

		put(g, TAG_HISTOGRAM, 1);
		put(g, low, g->word_size);
		put(g, high, g->word_size);
		put(g, (high - low) / BIN_SIZE, 4);
		put(g, g->is_timed ? 1000 : 1, 4); /* samples in a unit, and its name and letter */
		fwrite(units[g->is_timed], 1, sizeof(*units), g->out);
		putc(g->is_timed ? 's' : '1', g->out);
		more = false;
		for (uint64_t address = low; address < high; address += BIN_SIZE) {
			uint64_t count = bin->address == address ? MIN(bin->count, MAX_BIN) : 0;

			put(g, count, 2);
			if (bin->address == address)
				more |= (bin++->count -= count) > 0;
		}
	}
}

static void write_arc(const struct gmon *g, uint64_t from, uint64_t to, uint64_t count)
{
	do {
		put(g, TAG_ARC, 1);
		put(g, from, g->word_size);
		put(g, to, g->word_size);
		put(g, MIN(count, INT32_MAX), 4);
	} while ((count -= MIN(count, INT32_MAX)));
}

static void write_arcs(const struct gmon *g, const struct profile *p)
{
	struct arcs arcs;

	/* Without any, gprof refuses the file unless it is told to show only the flat profile. */
	write_arc(g, 0, 0, 0);
	arcs_build(&arcs, p, DEMANGLE_NONE, ARCS_BY_CALL_SITE);
	for (size_t i = 0; i < arcs.count; i++) {
		const struct arc *arc = arcs.items[i];

		if (arc->caller->image == g->image && arc->callee->image == g->image &&
		    arc->caller->symbol && arc->callee->symbol)
			write_arc(g, address_in(g, arc->call.address),
				  address_in(g, arc->callee_address), arc->count);
	}
	arcs_free(&arcs);
}

/* All sections of a module start at 0 in its file, so gprof needs to be told their addresses. */
static void write_symbols(const struct gmon *g, const char *output)
{
	const char *path = memory_intern_printf("%s.symbols", output);
	const struct symtab *table = &g->image->symbols;
	struct errmsg err;
	FILE *out = NULL;

	if (output_is_replaceable(path, "_end_of_module"))
		out = output_open(path, &err);
	else
		errmsg_set(&err, 0,
			   "%s is in the way, and will not be overwritten; give -o another file",
			   path);

	for (const struct symbol *s = table->symbols; out && s < table->symbols + table->count; s++)
		if (*s->name)
			fprintf(out, "%" PRIx64 " T %.*s\n", address_in(g, s->start),
				(int)strcspn(memory_harmless(s->name), " "),
				memory_harmless(s->name));
	if (out)
		fputs("fffffff0 T _end_of_module\n", out);
	if (!out || output_close(out, path, &err) < 0)
		log_line("warning: %s", err.text);
	else
		log_line("for the right names of a module's functions, run gprof -S %s %s %s", path,
			 g->image->object->path, output);
}

static void write_gmon(FILE *out, const struct profile *p, const struct view *view)
{
	struct gmon g = open_gmon(p, view);

	assert(g.image); /* see check_gmon() */
	g.out = out;
	if (g.unnamed)
		log_line("warning: %" PRIu64 " samples are in no named function, and are left out",
			 g.unnamed);
	fputs("gmon", out);
	put(&g, 1, 4); /* the version, and 12 spare bytes */
	put(&g, 0, 8);
	put(&g, 0, 4);
	for (struct bin *first = g.bins, *end; first < g.bins + g.bin_count; first = end) {
		/* A hot bin is repeated, and so goes alone. */
		for (end = first + 1; end < g.bins + g.bin_count &&
				      MAX(first->count, end->count) <= MAX_BIN &&
				      end->address - end[-1].address <= MAX_GAP * BIN_SIZE;)
			end++;
		write_histograms(&g, first, end);
	}
	write_arcs(&g, p);
	if (g.image->object->header.e_type == ET_REL && view->output)
		write_symbols(&g, view->output);
	free(g.bins);
}

const struct format gmon_format = { .name = "gmon",
				    .needs = RESOLVE_SYMBOLS | RESOLVE_STACKS,
				    .layouts = 1 << LAYOUT_CALLGRAPH,
				    .is_binary = true,
				    .check = check_gmon,
				    .write = write_gmon };
