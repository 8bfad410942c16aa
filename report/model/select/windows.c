/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Chooses a session's windows by time and host, and takes the facts of their runs. */

#include "libutil/os/clock.h"
#include "report/base/memory.h"
#include "report/model/select/loader.h"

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

static void take_run(struct facts *facts, const struct db_run *run, const struct origin *origin)
{
	if (facts->sampler &&
	    (facts->sampler != memory_intern(run->sampler) || facts->frequency != run->frequency))
		facts->mixed = true;
	facts->sampler = memory_intern(run->sampler);
	facts->source = memory_intern(run->source);
	facts->frequency = run->frequency;
	facts->period_ns = origin->period_ns;
	facts->depth = MAX(facts->depth, run->depth);
	facts->stack_limit = MAX(facts->stack_limit, run->stack_limit);
	facts->separate |= run->separate;
	facts->filter = memory_intern(run->filter);
	facts->host = origin->host;
	facts->labels = origin->labels;
	facts->release = memory_intern(run->release);
	facts->machine = memory_intern(run->machine);
	facts->cpu_name = memory_intern(run->cpu_name);
	facts->cpu_khz = run->cpu_khz;
	facts->cpu_count = run->cpu_count;
	if (*run->blind && !strlist_has(&facts->blind, run->blind))
		memory_need(strlist_add(&facts->blind, run->blind));
	if (!strlist_has(&facts->hosts, origin->host))
		memory_need(strlist_add(&facts->hosts, origin->host));
}

/* Where the session's clock was not ours, ages count back from its end. */
static struct range range_for(const struct loader *l)
{
	const struct db_moment *last = &l->moments[l->window_count - 1];
	const struct when *since = &l->spec->since, *until = &l->spec->until;
	int64_t now = when_now_ms(), end = (int64_t)last->stamp.end_ms;

	if ((last->flags & DB_WINDOW_GUESSED) || end > now ||
	    (last->stamp.end_ms < DB_PLAUSIBLE_MS && (uint64_t)now >= DB_PLAUSIBLE_MS))
		now = end;
	return (struct range){ !since->given   ? INT64_MIN
			       : since->is_age ? now - since->ms
					       : since->ms,
			       !until->given   ? INT64_MAX
			       : until->is_age ? now - until->ms
					       : until->ms };
}

/* A window counts where it ends, so adjacent ranges share none.  With "around", where it overlaps.
 */
static bool is_in(struct range range, const struct db_stamp *stamp, bool around)
{
	return (int64_t)stamp->end_ms > range.since &&
	       (int64_t)(around ? stamp->start_ms : stamp->end_ms) <= range.until;
}

static void add_interval(struct loader *l, const struct db_window *window, size_t index,
			 const struct origin *origin)
{
	const struct db_moment *moment = &l->moments[index];
	struct profile *p = l->profile;
	struct facts *facts = &p->facts;

	l->interval_of[index] = (uint32_t)p->interval_count;
	*APPEND(p->intervals, p->interval_count) =
		(struct interval){ .start_ms = moment->stamp.start_ms,
				   .end_ms = moment->stamp.end_ms,
				   .origin = origin,
				   .lost = stats_lost(&window->stats) };
	facts->start_ms = facts->end_ms ? MIN(facts->start_ms, moment->stamp.start_ms)
					: moment->stamp.start_ms;
	facts->end_ms = MAX(facts->end_ms, moment->stamp.end_ms);
	facts->window_flags |= moment->flags;
	if (moment->flags & DB_WINDOW_THINNED)
		facts->thinned_until_ms = MAX(facts->thinned_until_ms, moment->stamp.end_ms);
	if (spec_limits_windows(l->spec))
		stats_add(&facts->stats, &window->stats);
}

static bool choose(struct loader *l, const struct db_snapshot *s, bool around)
{
	struct range range = range_for(l);
	const struct origin *origin = NULL;
	const struct db_run *taken = NULL;

	for (size_t i = 0; i < s->window_count; i++) {
		const struct db_run *run =
			s->windows[i].run < s->run_count ? &s->runs[s->windows[i].run] : NULL;

		if (!i || s->windows[i].run != s->windows[i - 1].run)
			origin = run ? origin_of(l->profile, run) : NULL;
		if (!is_in(range, &l->moments[i].stamp, around) ||
		    !spec_takes_host(l->spec, origin ? origin->host : ""))
			continue;
		if (run && origin && run != taken)
			take_run(&l->profile->facts, taken = run, origin);
		add_interval(l, &s->windows[i], i, origin);
	}
	return taken;
}

void loader_choose_windows(struct loader *l, const struct db_snapshot *s)
{
	struct facts *facts = &l->profile->facts;

	for (const struct db_run *run = s->runs; run < s->runs + s->run_count; run++)
		for (size_t i = 0; i < run->event_count; i++)
			profile_add_event(l->profile, &run->events[i],
					  db_event_key(&run->events[i].spec));
	if (!spec_limits_windows(l->spec))
		stats_add(&facts->stats, &s->totals);
	l->window_count = s->window_count;
	l->moments = memory_check(db_snapshot_moments(s));
	l->interval_of = memory_zeroed(s->window_count, sizeof(*l->interval_of));
	memset(l->interval_of, 0xff, s->window_count * sizeof(*l->interval_of));
	if (!s->window_count)
		return;
	facts->all_start_ms = facts->all_end_ms
				      ? MIN(facts->all_start_ms, l->moments->stamp.start_ms)
				      : l->moments->stamp.start_ms;
	facts->all_end_ms = MAX(facts->all_end_ms, l->moments[s->window_count - 1].stamp.end_ms);
	if (!choose(l, s, false) && l->spec->since.given && l->spec->until.given)
		choose(l, s, true);
}

bool loader_enter_block(void *loader, const struct db_stamp *stamp)
{
	struct loader *l = loader;
	size_t window = db_moments_find(l->moments, l->window_count, stamp->first_flush);

	l->interval = window < l->window_count ? l->interval_of[window] : DB_NONE;
	l->window_flags = window < l->window_count ? l->moments[window].flags : 0;
	/* Damage may have taken the window of a block that is whole. */
	return window < l->window_count ? l->interval != DB_NONE : !spec_limits_windows(l->spec);
}
