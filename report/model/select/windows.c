/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Chooses a session's windows by time and host, and takes the metadata of their runs. */

#include "libutil/os/clock.h"
#include "report/base/memory.h"
#include "report/model/select/loader.h"

/* A common stack takes memory in every slice, so beyond MANY_SAMPLES there are fewer of those. */
#define MOST_SLICES 400
#define FEWEST_SLICES 20
#define MANY_SAMPLES UINT64_C(1000000)

struct range {
	int64_t since, until;
};

static const struct origin *origin_of(struct profile *p, const struct db_run *run)
{
	struct origin wanted = { .host = memory_intern(run->host),
				 .labels = memory_intern(run->labels),
				 .period_ns = run->frequency
						      ? (db_stretch(NS_PER_SEC, run->stretch_ppm) +
							 run->frequency / 2) /
								run->frequency
						      : 0 },
		      *origin;
	struct strlist labels = { 0 };

	memory_need(strlist_split(&labels, run->labels));
	for (size_t i = 0; i < labels.count; i++)
		if (text_starts_with(labels.items[i], "host="))
			wanted.host = memory_intern(labels.items[i] + strlen("host="));
	strlist_free(&labels);
	for (origin = p->origins; origin; origin = origin->next)
		if (origin->host == wanted.host && origin->labels == wanted.labels &&
		    origin->period_ns == wanted.period_ns)
			return origin;
	origin = memory_lasting(sizeof(*origin));
	*origin = wanted;
	origin->next = p->origins;
	return p->origins = origin;
}

/* Notes the cycles in a sample.  An event that has no count and is no clock can only be cycles. */
static void take_period(struct metadata *meta, const struct db_event *event)
{
	if (!event->period || event->spec.count || profile_is_clock(&event->spec))
		return;
	meta->least_cycles =
		meta->most_cycles ? MIN(meta->least_cycles, event->period) : event->period;
	meta->most_cycles = MAX(meta->most_cycles, event->period);
}

static void take_run(struct metadata *meta, const struct db_run *run, const struct origin *origin)
{
	if (meta->sampler &&
	    (meta->sampler != memory_intern(run->sampler) || meta->frequency != run->frequency))
		meta->mixed = true;
	meta->sampler = memory_intern(run->sampler);
	meta->source = memory_intern(run->source);
	meta->frequency = run->frequency;
	meta->period_ns = origin->period_ns;
	for (size_t i = 0; i < run->event_count; i++)
		take_period(meta, &run->events[i]);
	meta->depth = MAX(meta->depth, run->depth);
	meta->stack_limit = MAX(meta->stack_limit, run->stack_limit);
	meta->separate |= run->separate;
	meta->has_open_runs |= run->scope != DB_SCOPE_COMMAND;
	meta->filter = memory_intern(run->filter);
	meta->host = origin->host;
	meta->labels = origin->labels;
	meta->release = memory_intern(run->release);
	meta->machine = memory_intern(run->machine);
	meta->cpu_name = memory_intern(run->cpu_name);
	meta->cpu_khz = run->cpu_khz;
	meta->cpu_count = run->cpu_count;
	if (*run->blind && !strlist_has(&meta->blind, run->blind))
		memory_need(strlist_add(&meta->blind, run->blind));
	if (!strlist_has(&meta->hosts, origin->host))
		memory_need(strlist_add(&meta->hosts, origin->host));
}

static int64_t time_of(const struct loader *l, const struct when *when, int64_t now)
{
	if (when->is_offset)
		return (int64_t)l->spans->stamp.start_ms + when->ms + DB_WINDOW_SLACK_MS;
	return when->is_age ? now - when->ms : when->ms;
}

/* Where the session's clock was not ours, ages count back from its end. */
static struct range range_for(const struct loader *l)
{
	const struct db_span *last = &l->spans[l->window_count - 1];
	const struct when *since = &l->spec->since, *until = &l->spec->until;
	int64_t now = when_now_ms(), end = (int64_t)last->stamp.end_ms;

	if ((last->flags & DB_WINDOW_GUESSED) || end > now ||
	    (last->stamp.end_ms < DB_PLAUSIBLE_MS && (uint64_t)now >= DB_PLAUSIBLE_MS))
		now = end;
	return (struct range){ since->given ? time_of(l, since, now) : INT64_MIN,
			       until->given ? time_of(l, until, now) : INT64_MAX };
}

/*
 * A window counts where it ends, so adjacent ranges share none.  With "around", where it overlaps.
 */
static bool is_in(struct range range, const struct db_stamp *stamp, bool around)
{
	return (int64_t)stamp->end_ms > range.since &&
	       (int64_t)(around ? stamp->start_ms : stamp->end_ms) <= range.until;
}

static void add_interval(struct loader *l, const struct db_window *window, size_t index,
			 const struct origin *origin, uint32_t run)
{
	const struct db_span *span = &l->spans[index];
	struct profile *p = l->profile;
	struct metadata *meta = &p->meta;

	l->interval_of[index] = (uint32_t)p->interval_count;
	*APPEND(p->intervals, p->interval_count) =
		(struct interval){ .start_ms = span->stamp.start_ms,
				   .end_ms = span->stamp.end_ms,
				   .origin = origin,
				   .lost = stats_lost(&window->stats),
				   .uptime_ms = span->uptime_ms,
				   .run = run,
				   .goes_on = index && (span[-1].flags & DB_WINDOW_CONTINUED) &&
					      l->interval_of[index - 1] != DB_NONE };
	meta->start_ms =
		meta->end_ms ? MIN(meta->start_ms, span->stamp.start_ms) : span->stamp.start_ms;
	meta->end_ms = MAX(meta->end_ms, span->stamp.end_ms);
	meta->window_flags |= span->flags;
	if (span->flags & DB_WINDOW_REDUCED)
		meta->reduced_until_ms = MAX(meta->reduced_until_ms, span->stamp.end_ms);
	if (spec_limits_windows(l->spec))
		stats_add(&meta->stats, &window->stats);
}

static bool choose(struct loader *l, const struct db_snapshot *s, bool around)
{
	struct range range = range_for(l);
	size_t runs_before = l->profile->run_count - s->run_count;
	const struct origin *origin = NULL;
	const struct db_run *taken = NULL;

	for (size_t i = 0; i < s->window_count; i++) {
		const struct db_run *run =
			s->windows[i].run < s->run_count ? &s->runs[s->windows[i].run] : NULL;
		uint32_t number = run ? (uint32_t)runs_before + s->windows[i].run + 1 : 0;

		if (!i || s->windows[i].run != s->windows[i - 1].run)
			origin = run ? origin_of(l->profile, run) : NULL;
		if (!is_in(range, &l->spans[i].stamp, around) ||
		    !spec_takes_run(l->spec, origin ? origin->host : "", number))
			continue;
		if (run && origin && run != taken)
			take_run(&l->profile->meta, taken = run, origin);
		if (run)
			l->profile->runs[number - 1] = origin;
		add_interval(l, &s->windows[i], i, origin, number);
	}
	return taken;
}

/* Divides the intervals of one session, which are the last of the profile's, into slices. */
static void cut_slices(struct profile *p, size_t first, uint64_t samples)
{
	struct interval *all = p->intervals;
	uint64_t slices =
		MAX(FEWEST_SLICES, MOST_SLICES * MANY_SAMPLES / MAX(samples, MANY_SAMPLES));
	uint64_t covered_ms = 0;

	for (size_t i = first; i < p->interval_count; i++)
		covered_ms += all[i].end_ms - all[i].start_ms;
	for (size_t i = first, slice = first; i < p->interval_count; i++) {
		if (all[i].run != all[slice].run ||
		    all[i].start_ms - all[slice].start_ms >= covered_ms / slices)
			slice = i;
		all[i].slice = (uint32_t)slice;
	}
}

void loader_choose_windows(struct loader *l, const struct db_snapshot *s)
{
	struct metadata *meta = &l->profile->meta;
	size_t intervals_before = l->profile->interval_count;
	uint64_t samples_before = meta->stats.n[STAT_RECORDED];

	for (const struct db_run *run = s->runs; run < s->runs + s->run_count; run++)
		loader_add_events(l, run);
	for (size_t i = 0; i < s->run_count; i++)
		*APPEND(l->profile->runs, l->profile->run_count) = NULL;
	if (!spec_limits_windows(l->spec))
		stats_add(&meta->stats, &s->totals);
	l->window_count = s->window_count;
	l->spans = memory_check(db_snapshot_spans(s));
	l->interval_of = memory_zeroed(s->window_count, sizeof(*l->interval_of));
	memset(l->interval_of, 0xff, s->window_count * sizeof(*l->interval_of));
	if (!s->window_count)
		return;
	meta->all_start_ms = meta->all_end_ms ? MIN(meta->all_start_ms, l->spans->stamp.start_ms)
					      : l->spans->stamp.start_ms;
	meta->all_end_ms = MAX(meta->all_end_ms, l->spans[s->window_count - 1].stamp.end_ms);
	if (!choose(l, s, false) && l->spec->since.given && l->spec->until.given)
		choose(l, s, true);
	cut_slices(l->profile, intervals_before, meta->stats.n[STAT_RECORDED] - samples_before);
}

bool loader_enter_window(struct loader *l, uint64_t window)
{
	size_t index = db_spans_find(l->spans, l->window_count, l->first_window + window);

	l->interval = index < l->window_count ? l->interval_of[index] : DB_NONE;
	/* Damage may have taken the window of a block that is whole. */
	return index < l->window_count ? l->interval != DB_NONE : !spec_limits_windows(l->spec);
}

bool loader_enter_block(void *loader, const struct db_stamp *stamp)
{
	struct loader *l = loader;
	size_t index = db_spans_find(l->spans, l->window_count, stamp->first_window);

	l->first_window = stamp->first_window;
	l->window_flags = index < l->window_count ? l->spans[index].flags : 0;
	for (; index < l->window_count && l->spans[index].stamp.first_window <= stamp->last_window;
	     index++)
		if (l->interval_of[index] != DB_NONE)
			return true;
	return !spec_limits_windows(l->spec);
}
