/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/layouts.h"

#include "report/output/header.h"

static uint64_t all_samples(const struct profile *p)
{
	return p->set_count ? p->sets[0]->event->total : 0;
}

/* The threshold is a share of the time of the slowest function, as their times overlap. */
static bool is_shown(const struct profile *p, const struct view *view,
		     const struct called *function)
{
	return (!view->include->count || resolve_list_has(view->include, function->name)) &&
	       !resolve_list_has(view->exclude, function->name) &&
	       rows_percent(function->ns, p->calls.all.children[0]->ns) >= view->threshold;
}

static double mean_us(const struct called *function)
{
	return function->calls ? (double)function->ns / 1000 / (double)function->calls : 0;
}

static void print_name(FILE *out, const struct called *called)
{
	text_print(out, called->name);
	if (*called->module) {
		fputs(" [", out);
		text_print(out, called->module);
		putc(']', out);
	}
	putc('\n', out);
}

/* The callers, or with --details the places in them. */
static void for_each_caller(const struct called *function, const struct view *view,
			    void (*each)(void *context, const struct called *), void *context)
{
	for (size_t i = 0; i < function->child_count; i++) {
		const struct called *caller = function->children[i];

		for (size_t j = 0; j < (view->details ? caller->child_count : 1); j++)
			each(context, view->details ? caller->children[j] : caller);
	}
}

static void print_caller(void *out, const struct called *caller)
{
	fprintf(out, "%12" PRIu64 "%50s", caller->calls, "from ");
	print_name(out, caller);
}

void calls_print(FILE *out, const struct profile *p, const struct view *view)
{
	if (!view->no_header)
		fprintf(out, "%12s %14s %11s %8s %7s function\n", "calls", "total us", "mean us",
			"samples", "%");
	for (size_t i = 0; i < p->calls.all.child_count; i++) {
		const struct called *function = p->calls.all.children[i];

		if (!is_shown(p, view, function))
			continue;
		fprintf(out, "%12" PRIu64 " ", function->calls);
		if (function->ns)
			fprintf(out, "%14.1f %11.3f ", (double)function->ns / 1000,
				mean_us(function));
		else
			fprintf(out, "%14s %11s ", "-", "-");
		fprintf(out, "%8" PRIu64 " %s ", function->samples,
			header_percent(rows_percent(function->samples, all_samples(p))).text);
		print_name(out, function);
		for_each_caller(function, view, print_caller, out);
	}
}

struct emitter {
	FILE *out;
	const struct profile *profile;
	const struct called *function;
	records_sink *emit;
	size_t emitted;
};

/* A caller's calls have a column of their own, so that each column adds up. */
static void emit_record(void *context, const struct called *caller)
{
	struct emitter *e = context;
	const struct called *function = e->function;
	struct record r;

	r.count = 0;
	records_add_text(&r, "symbol", function->name);
	records_add_text(&r, "module", function->module);
	records_add_number(&r, "calls", function->calls, !caller);
	records_add_fraction(&r, "total_us", (double)function->ns / 1000, !caller && function->ns);
	records_add_fraction(&r, "mean_us", mean_us(function), !caller && function->ns);
	records_add_number(&r, "samples", caller ? 0 : function->samples, true);
	records_add_fraction(&r, "percent",
			     rows_percent(caller ? 0 : function->samples, all_samples(e->profile)),
			     true);
	records_add_text(&r, "caller", caller ? caller->name : NULL);
	records_add_number(&r, "calls_from_caller", caller ? caller->calls : 0, caller);
	e->emit(e->out, &r, e->emitted++);
}

void calls_emit(FILE *out, const struct profile *p, const struct view *view, records_sink *emit)
{
	struct emitter e = { out, p, &p->calls.all, emit, 0 };

	emit_record(&e, NULL);
	for (size_t i = 0; i < p->calls.all.child_count; i++) {
		e.function = p->calls.all.children[i];
		if (!is_shown(p, view, e.function))
			continue;
		emit_record(&e, NULL);
		for_each_caller(e.function, view, emit_record, &e);
	}
}
