/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The differential of time, as text and as records. */
#include <math.h>

#include "report/base/memory.h"
#include "report/base/output.h"
#include "report/model/timediff.h"
#include "report/output/layouts.h"
#include "report/output/metadata.h"
#include "report/output/table.h"

static void make(struct timediff *d, const struct profile *p, const struct view *view)
{
	struct timediff_options options = { .by_function = view->symbols,
					    .sorts_by_total = view->totals,
					    .demangle = view->demangle };
	size_t kept = 0;

	for (size_t i = 0; i < view->by.count; i++)
		options.by |= UINT64_C(1) << view->by.attributes[i];
	timediff_make(d, p, options);
	for (size_t i = 0; i < d->count; i++)
		if (timediff_share(d, view->totals ? &d->rows[i]->total : &d->rows[i]->own) >=
			    view->threshold &&
		    (p->meta.has_stacks == p->baseline->meta.has_stacks ||
		     timediff_share(d, &d->rows[i]->own) > 0))
			d->rows[kept++] = d->rows[i];
	d->count = kept;
}

static double percent_of(const struct estimate *e)
{
	return e->before.seconds > 0 ? 100 * estimate_change(e) / e->before.seconds : 0;
}

static void print_estimate(FILE *out, const struct estimate *e)
{
	double change = estimate_change(e);

	fprintf(out, "%8.3f %8.3f %+8.3f %7.3f %7s %-5s  ", e->before.seconds, e->after.seconds,
		fabs(change) < 0.0005 ? 0 : change, estimate_margin(e),
		e->before.seconds > 0  ? memory_intern_printf("%+.1f", percent_of(e))
		: e->after.seconds > 0 ? "new"
				       : "",
		estimate_is_significant(e) || e->before.seconds + e->after.seconds <= 0 ? ""
											: "noise");
}

static void print_titles(FILE *out, const struct timediff *d, const struct profile *p,
			 const struct view *view, bool has_totals)
{
	const char *columns = "  before    after   change     +/-       %        ";

	output_line(out, "", metadata_describe_time("Old time", &p->baseline->meta));
	fprintf(out,
		"Seconds in each run: the means of %zu before and %zu after, with a 95%% "
		"interval\n",
		d->runs[TREE_OLD], d->runs[TREE_NEW]);
	if (d->runs[TREE_OLD] < 2 || d->runs[TREE_NEW] < 2)
		fprintf(out,
			"Note: one run shows no spread, so %.0f%% is assumed; record with "
			"--repeat=5\n",
			100 * ESTIMATE_ASSUMED_SPREAD);
	if (has_totals)
		fprintf(out, "  %-*s%s\n%s", (int)strlen(columns), "own", "with callees", columns);
	fputs(columns, out);
	for (size_t i = 0; i < view->by.count; i++)
		fprintf(out, "%-16s ", db_attributes[view->by.attributes[i]].name);
	fputs(view->symbols ? "function\n" : "\n", out);
}

void changes_print(FILE *out, const struct profile *p, const struct view *view)
{
	bool has_totals = view->symbols && p->meta.has_stacks && p->baseline->meta.has_stacks;
	struct timediff d;

	make(&d, p, view);
	if (!view->no_header)
		print_titles(out, &d, p, view, has_totals);
	for (size_t i = 0; i <= d.count; i++) {
		const struct time_row *row = i ? d.rows[i - 1] : &d.whole;

		print_estimate(out, &row->own);
		if (has_totals)
			print_estimate(out, &row->total);
		for (size_t a = 0; i && a < view->by.count; a++)
			text_print(out, memory_intern_printf("%-16s ",
							     tree_heading(row->attributes,
									  view->by.attributes[a])));
		if (row->name && row->name == row->image->name)
			text_print(out, row->name);
		else if (row->name)
			text_print(out,
				   memory_intern_printf("%s  (%s)", row->name,
							table_file_name(view, row->image->name)));
		fputs(i ? "\n" : "[the whole]\n", out);
	}
	timediff_free(&d);
}

static void add_estimate(struct record *r, const char *prefix, const struct estimate *e)
{
	double change = estimate_change(e), margin = estimate_margin(e);

	records_add_seconds(r, memory_intern_printf("%sseconds", prefix), e->after.seconds);
	records_add_seconds(r, memory_intern_printf("old_%sseconds", prefix), e->before.seconds);
	records_add_fraction(r, memory_intern_printf("%schange_percent", prefix), percent_of(e),
			     e->before.seconds > 0);
	records_add_number(r, memory_intern_printf("%ssignificant", prefix),
			   estimate_is_significant(e), true);
	records_add_seconds(r, memory_intern_printf("%schange_low", prefix), change - margin);
	records_add_seconds(r, memory_intern_printf("%schange_high", prefix), change + margin);
}

/* The first fields are those of a differential of shares. */
static void describe(struct record *r, const struct timediff *d, const struct time_row *row,
		     const struct profile *p, const struct view *view)
{
	uint64_t samples = row->own_series[TREE_NEW].samples,
		 old_samples = row->own_series[TREE_OLD].samples;
	double share =
		rows_percent(row->own_series[TREE_NEW].count, d->whole.own_series[TREE_NEW].count);
	double old_share =
		rows_percent(row->own_series[TREE_OLD].count, d->whole.own_series[TREE_OLD].count);

	r->count = 0;
	records_add_number(r, "samples", samples, true);
	records_add_fraction(r, "percent", share, true);
	if (view->symbols) {
		records_add_text(r, "image", row->image ? row->image->name : NULL);
		records_add_text(r, "symbol", row->name);
	}
	records_add_text(r, "event", p->sets[0]->event->label);
	for (size_t a = 0; a < view->by.count; a++)
		records_add_attribute(r, row->attributes ? row->attributes : &DB_NO_CONTEXT,
				      view->by.attributes[a]);
	records_add_number(r, "old_samples", old_samples, true);
	records_add_fraction(r, "diff_percent",
			     old_samples ? 100 * (share - old_share) / old_share : 0, old_samples);
	add_estimate(r, "", &row->own);
	if (view->symbols && p->meta.has_stacks && p->baseline->meta.has_stacks)
		add_estimate(r, "total_", &row->total);
}

void changes_emit(FILE *out, const struct profile *p, const struct view *view, records_sink *emit)
{
	struct timediff d;
	struct record r;

	make(&d, p, view);
	for (size_t i = 0; i <= d.count; i++) {
		describe(&r, &d, i ? d.rows[i - 1] : &d.whole, p, view);
		emit(out, &r, i);
	}
	timediff_free(&d);
}

void changes_describe_whole(struct record *r, const struct profile *p)
{
	struct timediff d;

	timediff_make(&d, p, (struct timediff_options){ 0 });
	r->count = 0;
	records_add_number(r, "runs", d.runs[TREE_NEW], true);
	records_add_number(r, "old_runs", d.runs[TREE_OLD], true);
	add_estimate(r, "", &d.whole.own);
	timediff_free(&d);
}
