/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/table.h"

#include "libutil/os/path.h"
#include "report/base/memory.h"
#include "report/model/diff.h"
#include "report/output/header.h"

enum {
	VMA_WIDTH = 9,
	SAMPLES_WIDTH = 9,
	CUM_SAMPLES_WIDTH = 14,
	PERCENT_WIDTH = 9,
	CUM_PERCENT_WIDTH = 11,
	DIFF_WIDTH = 10,
	LOCATION_WIDTH = 28,
	NAME_WIDTH = 25,
};

const char *table_file_name(const struct view *view, const char *path)
{
	return view->long_names ? path : rows_short_name(path);
}

const char *table_image_name(const struct view *view, const struct builds *builds,
			     const struct image *image)
{
	const char *name = table_file_name(view, image->name),
		   *suffix = builds_suffix(builds, image);

	return *suffix ? memory_intern_printf("%s%s", name, suffix) : name;
}

static void cell(struct table *t, const char *text, size_t width)
{
	size_t written;

	for (size_t i = 0; i < t->padding; i++)
		putc_unlocked(' ', t->out);
	written = text_print(t->out, text);
	t->padding = written < width ? width - written : 1;
}

static void number_cell(struct table *t, uint64_t number, size_t width)
{
	cell(t, profile_amount(t->profile, number).text, width);
}

static void end_line(struct table *t)
{
	putc('\n', t->out);
	t->padding = 0;
}

static void print_titles(struct table *t)
{
	if (t->view->addresses)
		cell(t, "vma", VMA_WIDTH);
	for (size_t i = 0; i < t->profile->set_count; i++) {
		cell(t, profile_unit(t->profile), SAMPLES_WIDTH);
		if (t->view->accumulated)
			cell(t, memory_intern_printf("cum. %s", profile_unit(t->profile)),
			     CUM_SAMPLES_WIDTH);
		cell(t, "%", PERCENT_WIDTH);
		if (t->view->accumulated)
			cell(t, "cum. %", CUM_PERCENT_WIDTH);
		if (t->view->totals) {
			cell(t, "total", SAMPLES_WIDTH);
			cell(t, "total %", PERCENT_WIDTH);
		}
		if (t->profile->baseline)
			cell(t, "diff %", DIFF_WIDTH);
	}
	if (t->view->locations)
		cell(t, "linenr info", LOCATION_WIDTH);
	if (t->image_column)
		cell(t, "image name", NAME_WIDTH);
	if (t->app_column)
		cell(t, "app name", NAME_WIDTH);
	cell(t, "symbol name", 0);
	end_line(t);
}

static struct tally new_tally(const struct profile *p)
{
	uint64_t *numbers = memory_zeroed(3 * profile_slots(p), sizeof(*numbers));
	struct tally tally = { numbers, numbers + profile_slots(p),
			       numbers + 2 * profile_slots(p) };

	for (size_t i = 0; i < p->set_count; i++)
		tally.totals[i] = p->sets[i]->total;
	return tally;
}

static void location_cell(struct table *t, struct source_line location)
{
	struct buf text = { 0 };

	if (location.file)
		buf_printf(&text, "%s:%u",
			   t->view->long_names ? location.file : path_base(location.file),
			   location.line);
	cell(t, location.file ? buf_text(&text) : "(no location information)", LOCATION_WIDTH);
	buf_free(&text);
}

static void print_set(struct table *t, const struct tally *tally, size_t i)
{
	struct change change = { .samples = tally->samples[i] };

	if (t->profile->baseline)
		change = diff_change(t->profile, tally->samples, i);
	tally->sums[i] += change.samples;
	number_cell(t, change.only_old ? change.old_samples : change.samples, SAMPLES_WIDTH);
	if (t->view->accumulated)
		number_cell(t, tally->sums[i], CUM_SAMPLES_WIDTH);
	cell(t,
	     change.only_old ? "---"
			     : header_percent(rows_percent(change.samples, tally->totals[i])).text,
	     PERCENT_WIDTH);
	if (t->view->accumulated)
		cell(t, header_percent(rows_percent(tally->sums[i], tally->totals[i])).text,
		     CUM_PERCENT_WIDTH);
	if (t->profile->baseline)
		cell(t, diff_text(&change), DIFF_WIDTH);
}

static void print_total(struct table *t, const struct row *row, const struct attribute_set *set)
{
	uint64_t total = rows_total(row, set);

	number_cell(t, total, SAMPLES_WIDTH);
	cell(t, header_percent(rows_percent(total, set->total)).text, PERCENT_WIDTH);
}

/* The cells that symbols and addresses have in common. */
static void print_numbers(struct table *t, const struct row *row, const struct tally *tally)
{
	char address[24];

	if (t->view->addresses) {
		snprintf(address, sizeof(address), "%0*" PRIx64, t->address_digits, row->address);
		cell(t, address, VMA_WIDTH);
	}
	rows_by_set(row, t->profile, tally->samples);
	for (size_t i = 0; i < t->profile->set_count; i++) {
		print_set(t, tally, i);
		if (t->view->totals)
			print_total(t, row, t->profile->sets[i]);
	}
	if (t->view->locations)
		location_cell(t, row->source);
}

static void print_details(struct table *t, const struct row *symbol)
{
	struct rows rows = rows_split(symbol->members, symbol->count, LEVEL_ADDRESS, DEMANGLE_NONE);
	struct tally tally = new_tally(t->profile);

	if (!t->view->global_percent)
		rows_by_set(symbol, t->profile, tally.totals);
	for (size_t i = 0; i < rows.count; i++) {
		t->padding = 2;
		print_numbers(t, &rows.items[i], &tally);
		end_line(t);
	}
	free(tally.samples);
	free(rows.items);
}

static void print_symbol(struct table *t, const struct row *row, const struct tally *tally)
{
	print_numbers(t, row, tally);
	if (t->image_column)
		cell(t, table_image_name(t->view, &t->builds, row->members->at->image), NAME_WIDTH);
	if (t->app_column)
		cell(t, table_file_name(t->view, row->members->context->app), NAME_WIDTH);
	cell(t, row->name, 0);
	end_line(t);
	if (t->view->details)
		print_details(t, row);
}

/* Which columns there are depends on the data. */
static void choose_columns(struct table *t, const struct rows *rows)
{
	const struct profile *p = t->profile;

	t->address_digits = 8;
	t->app_column = p->samples[0].context->app != p->samples[p->sample_count - 1].context->app;
	for (const struct row *row = rows->items; row < rows->items + rows->count; row++) {
		t->image_column |= rows_is_dependent(row->members) ||
				   *builds_suffix(&t->builds, row->members->at->image);
		if (row->address > UINT32_MAX ||
		    (t->view->details && row->members[row->count - 1].at->address > UINT32_MAX))
			t->address_digits = 16;
	}
}

void table_begin(struct table *t, FILE *out, const struct profile *p, const struct view *view,
		 const struct rows *rows)
{
	*t = (struct table){ .out = out, .profile = p, .view = view, .tally = new_tally(p) };
	/* A differential has made one of all the images of a name. */
	if (!p->baseline)
		t->builds = builds_find(p);
	choose_columns(t, rows);
	t->image_column |= view->layout == LAYOUT_CALLGRAPH && p->images.count > 1;
	if (!view->no_header)
		print_titles(t);
}

void table_print_row(struct table *t, const struct row *row)
{
	print_symbol(t, row, &t->tally);
}

void table_print_nested(struct table *t, const struct rows *rows, const uint64_t *totals)
{
	struct tally tally = new_tally(t->profile);

	if (!t->view->global_percent)
		memcpy(tally.totals, totals, t->profile->set_count * sizeof(*totals));
	for (size_t i = 0; i < rows->count; i++) {
		t->padding = 2;
		print_symbol(t, &rows->items[i], &tally);
	}
	free(tally.samples);
}

void table_end(struct table *t)
{
	builds_free(&t->builds);
	free(t->tally.samples);
}

void table_print(FILE *out, const struct profile *p, const struct view *view)
{
	struct rows rows = format_rows(p, view, LEVEL_SYMBOL, true);
	struct table t;

	table_begin(&t, out, p, view, &rows);
	for (size_t i = 0; i < rows.count; i++)
		table_print_row(&t, &rows.items[i]);
	table_end(&t);
	free(rows.items);
}
