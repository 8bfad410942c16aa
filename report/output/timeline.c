/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/layouts.h"

#include "libutil/os/log.h"
#include "report/base/memory.h"
#include "report/model/select/when.h"
#include "report/output/table.h"

#define BAR_WIDTH 10

struct stretch {
	uint64_t start_ms, end_ms, samples, lost;
	const struct row *top;
	uint64_t top_samples;
	const struct row *latest; /* being added up */
	uint64_t latest_samples;
};

struct timeline {
	struct stretch *stretches;
	size_t count;
	struct rows functions;
};

static int compare_intervals(const void *left, const void *right)
{
	const struct interval *a = *(const struct interval *const *)left,
			      *b = *(const struct interval *const *)right;

	return a->end_ms != b->end_ms ? COMPARE(a->end_ms, b->end_ms) : COMPARE(a, b);
}

/* Returns the stretch of each of the profile's intervals. */
static size_t *make_stretches(struct timeline *t, const struct profile *p, uint64_t step_ms)
{
	const struct interval **sorted =
		memory_zeroed(p->interval_count, sizeof(struct interval *));
	size_t *stretch_of = memory_zeroed(p->interval_count, sizeof(*stretch_of));
	struct stretch *last = NULL;

	for (size_t i = 0; i < p->interval_count; i++)
		sorted[i] = &p->intervals[i];
	array_sort(sorted, p->interval_count, sizeof(struct interval *), compare_intervals);
	for (size_t i = 0; i < p->interval_count; i++) {
		if (!last || !step_ms ||
		    (sorted[i]->end_ms - 1) / step_ms != (last->end_ms - 1) / step_ms) {
			last = APPEND(t->stretches, t->count);
			*last = (struct stretch){ .start_ms = sorted[i]->start_ms };
		}
		last->start_ms = MIN(last->start_ms, sorted[i]->start_ms);
		last->end_ms = sorted[i]->end_ms;
		last->lost += sorted[i]->lost;
		stretch_of[sorted[i] - p->intervals] = t->count - 1;
	}
	free(sorted);
	return stretch_of;
}

/* Samples have no finer time than their windows, so no stretch can be shorter than those. */
static void warn_if_too_fine(const struct profile *p, uint64_t step_ms)
{
	uint64_t longest = 0;

	for (size_t i = 0; i < p->interval_count; i++)
		longest = MAX(longest, p->intervals[i].end_ms - p->intervals[i].start_ms);
	if (step_ms && longest > step_ms + step_ms / 4)
		log_line("warning: --interval is finer than the samples, whose windows last up to "
			 "%s; "
			 "record with a shorter --flush-interval",
			 when_length(longest));
}

static struct timeline make_timeline(const struct profile *p, const struct view *view)
{
	struct timeline t = { .functions = rows_split(p->samples, p->sample_count, LEVEL_SYMBOL,
						      view->demangle) };
	size_t *stretch_of = make_stretches(&t, p, view->step_ms);

	warn_if_too_fine(p, view->step_ms);

	for (const struct row *row = t.functions.items; row < t.functions.items + t.functions.count;
	     row++) {
		for (const struct sample *sample = row->members; sample < row->members + row->count;
		     sample++) {
			struct stretch *s;

			if (sample->context->interval == DB_NONE || !t.stretches)
				continue;
			s = &t.stretches[stretch_of[sample->context->interval]];
			s->samples += sample->count;
			s->latest_samples =
				(s->latest == row ? s->latest_samples : 0) + sample->count;
			s->latest = row;
			if (s->latest_samples > s->top_samples) {
				s->top = row;
				s->top_samples = s->latest_samples;
			}
		}
	}
	free(stretch_of);
	return t;
}

static double rate_of(const struct stretch *s)
{
	return 1000.0 * (double)s->samples / (double)MAX(s->end_ms - s->start_ms, 1);
}

void timeline_print(FILE *out, const struct profile *p, const struct view *view)
{
	struct timeline t = make_timeline(p, view);
	double highest = 0;

	for (size_t i = 0; i < t.count; i++)
		highest = MAX(highest, rate_of(&t.stretches[i]));
	if (!view->no_header)
		fprintf(out, "%-19s %7s %9s %-*s %4s top function\n", "from", "for", "samples",
			BAR_WIDTH, "activity", "%");
	for (const struct stretch *s = t.stretches; s < t.stretches + t.count; s++) {
		fprintf(out, "%s %7s %9" PRIu64 " %-*.*s", when_local(s->start_ms),
			when_length(s->end_ms - s->start_ms), s->samples, BAR_WIDTH,
			s->samples ? (int)(0.999 + BAR_WIDTH * rate_of(s) / highest) : 0,
			"##########");
		if (s->top)
			text_print(
				out,
				memory_intern_printf(
					" %4.0f %s (%s)", rows_percent(s->top_samples, s->samples),
					s->top->name,
					table_file_name(view, s->top->members->at->image->name)));
		if (s->lost)
			fprintf(out, "  [%" PRIu64 " lost]", s->lost);
		putc('\n', out);
	}
	free(t.stretches);
	free(t.functions.items);
}

void timeline_emit(FILE *out, const struct profile *p, const struct view *view, records_sink *emit)
{
	struct timeline t = make_timeline(p, view);

	for (size_t i = 0; i <= t.count; i++) {
		const struct stretch *s = i ? &t.stretches[i - 1] : &(struct stretch){ 0 };
		struct record r;

		r.count = 0;
		records_add_text(&r, "start", when_iso(s->start_ms));
		records_add_text(&r, "end", when_iso(s->end_ms));
		records_add_fraction(&r, "seconds", (double)(s->end_ms - s->start_ms) / 1000, true);
		records_add_number(&r, "samples", s->samples, true);
		records_add_number(&r, "lost", s->lost, true);
		records_add_text(&r, "image", s->top ? s->top->members->at->image->name : NULL);
		records_add_text(&r, "symbol", s->top ? s->top->name : NULL);
		records_add_number(&r, "symbol_samples", s->top_samples, s->top);
		emit(out, &r, i);
	}
	free(t.stretches);
	free(t.functions.items);
}
