/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/layouts.h"

#include "libutil/os/log.h"
#include "report/base/memory.h"
#include "report/model/select/when.h"
#include "report/output/table.h"

#define BAR_WIDTH 10
#define MIN_RATE_MS 20
#define FINE_STEP_MS 10000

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
	uint64_t origin_ms; /* of its steps; 0 if they go by the clock */
	struct rows functions;
};

static int compare_intervals(const void *left, const void *right)
{
	const struct interval *a = *(const struct interval *const *)left,
			      *b = *(const struct interval *const *)right;

	return a->end_ms != b->end_ms ? COMPARE(a->end_ms, b->end_ms) : COMPARE(a, b);
}

static bool ends_flush(const struct profile *p, const struct interval *i)
{
	return i + 1 == p->intervals + p->interval_count || !i[1].goes_on;
}

/* Long steps go by the clock.  Short ones go by the windows, which begin with their run. */
static bool is_fine(const struct profile *p, uint64_t step_ms)
{
	for (size_t i = 0; step_ms && step_ms < FINE_STEP_MS && i < p->interval_count; i++)
		if (p->intervals[i].goes_on)
			return true;
	return false;
}

static uint64_t step_of(const struct timeline *t, uint64_t end_ms, uint64_t step_ms)
{
	return (end_ms - MIN(t->origin_ms + 1, end_ms)) / step_ms;
}

/* Returns the stretch of each of the profile's intervals.  With no step, each flush is one. */
static size_t *make_stretches(struct timeline *t, const struct profile *p, uint64_t step_ms)
{
	const struct interval **sorted =
		memory_zeroed(p->interval_count, sizeof(struct interval *));
	size_t *stretch_of = memory_zeroed(p->interval_count, sizeof(*stretch_of)), count = 0;
	struct stretch *last = NULL;

	for (const struct interval *i = p->intervals; i < p->intervals + p->interval_count; i++)
		if (step_ms || ends_flush(p, i))
			sorted[count++] = i;
	array_sort(sorted, count, sizeof(struct interval *), compare_intervals);
	t->origin_ms = is_fine(p, step_ms) ? p->meta.all_start_ms + DB_WINDOW_SLACK_MS : 0;
	for (size_t n = 0; n < count; n++) {
		const struct interval *i = sorted[n];

		if (!last || !step_ms ||
		    step_of(t, i->end_ms, step_ms) != step_of(t, last->end_ms, step_ms)) {
			last = APPEND(t->stretches, t->count);
			*last = (struct stretch){ .start_ms = i->start_ms };
		}
		last->end_ms = i->end_ms;
		for (;; i--) {
			last->start_ms = MIN(last->start_ms, i->start_ms);
			last->lost += i->lost;
			stretch_of[i - p->intervals] = t->count - 1;
			if (step_ms || !i->goes_on)
				break;
		}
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
			 "%s; record with a finer --resolution",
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
	/* The last may be too brief to have a rate. */
	return 1000.0 * (double)s->samples / (double)MAX(s->end_ms - s->start_ms, MIN_RATE_MS);
}

/* To the precision of the windows, as --since takes it. */
static double offset_of(const struct profile *p, const struct stretch *s)
{
	uint64_t hundredths =
		(s->start_ms - MIN(p->meta.all_start_ms, s->start_ms) + DB_WINDOW_SLACK_MS) / 10;

	return (double)hundredths / 100;
}

void timeline_print(FILE *out, const struct profile *p, const struct view *view)
{
	struct timeline t = make_timeline(p, view);
	int width = t.origin_ms ? 10 : 19;
	double highest = 0;

	for (size_t i = 0; i < t.count; i++)
		highest = MAX(highest, rate_of(&t.stretches[i]));
	if (!view->no_header)
		fprintf(out, "%-*s %7s %9s %-*s %4s top function\n", width, "from", "for",
			profile_unit(p), BAR_WIDTH, "activity", "%");
	for (const struct stretch *s = t.stretches; s < t.stretches + t.count; s++) {
		fprintf(out, "%-*s %7s %9s %-*.*s", width,
			t.origin_ms ? memory_intern_printf("+%.2fs", offset_of(p, s))
				    : when_local(s->start_ms),
			when_length(s->end_ms - s->start_ms), profile_amount(p, s->samples).text,
			BAR_WIDTH, s->samples ? (int)(0.999 + BAR_WIDTH * rate_of(s) / highest) : 0,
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
		if (profile_is_timed(p))
			records_add_microseconds(&r, "thread_seconds", s->samples);
		else
			records_add_number(&r, "samples", s->samples, true);
		records_add_number(&r, "lost", s->lost, true);
		records_add_text(&r, "image", s->top ? s->top->members->at->image->name : NULL);
		records_add_text(&r, "symbol", s->top ? s->top->name : NULL);
		if (profile_is_timed(p))
			records_add_microseconds(&r, "symbol_seconds", s->top_samples);
		else
			records_add_number(&r, "symbol_samples", s->top_samples, s->top);
		if (t.origin_ms)
			records_add_fraction(&r, "offset", offset_of(p, s), true);
		emit(out, &r, i);
	}
	free(t.stretches);
	free(t.functions.items);
}
