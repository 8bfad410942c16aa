/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Chooses between time on the CPU, off it, and both; see profile_is_timed(). */

#include "report/model/select/loader.h"

static const struct db_event off_cpu = { { .name = DB_EVENT_OFF_CPU, .kernel = true, .user = true },
					 "time off the CPU",
					 0 };
static const struct db_event wall = { { .name = "wall", .kernel = true, .user = true },
				      "time on and off the CPU",
				      0 };

static uint32_t key_of_waits(void)
{
	static uint32_t key;

	return key ? key : (key = db_event_key(&off_cpu.spec));
}

void loader_add_events(struct loader *l, const struct db_run *run)
{
	struct profile *p = l->profile;

	p->meta.lacks_waits |=
		run->event_count &&
		db_event_key(&run->events[run->event_count - 1].spec) != key_of_waits();
	p->meta.lacks_running |= p->meta.time == TIME_WALL && run->event_count && !run->frequency &&
				 !profile_is_clock(&run->events->spec);
	for (const struct db_event *e = run->events; e < run->events + run->event_count; e++) {
		uint32_t key = db_event_key(&e->spec);

		p->meta.has_waits |= key == key_of_waits();
		if (profile_is_timed(p))
			profile_add_event(p, p->meta.time == TIME_WALL ? &wall : &off_cpu,
					  key_of_waits());
		else if (key != key_of_waits() || p->meta.time == TIME_ANY)
			profile_add_event(p, e, key);
	}
}

/* Of a run's events, only the first can stand for its time on the CPU. */
static uint64_t period_of(const struct loader *l, uint32_t key)
{
	const struct profile *p = l->profile;
	const struct interval *i = l->interval != DB_NONE ? &p->intervals[l->interval] : NULL;
	const struct db_event *first;

	if (!i || !i->run)
		return 0;
	first = l->snapshot->runs[i->run - 1 - (p->run_count - l->snapshot->run_count)].events;
	return db_event_key(&first->spec) == key
		       ? profile_period_ns(&(struct event){ .spec = first->spec },
					   i->origin->period_ns)
		       : 0;
}

uint32_t loader_event_key(struct loader *l, uint32_t key)
{
	enum time_kind time = l->profile->meta.time;

	l->period_ns = time == TIME_WALL && key != key_of_waits() ? period_of(l, key) : 0;
	if (key == key_of_waits())
		return time == TIME_CPU ? 0 : key;
	return !profile_is_timed(l->profile) ? key : l->period_ns ? key_of_waits() : 0;
}

int loader_finish_time(struct loader *l, struct errmsg *err)
{
	struct profile *p = l->profile;
	uint64_t *n = p->meta.stats.n;

	if (p->meta.time == TIME_CPU) {
		n[STAT_TAKEN] -= MIN(n[STAT_WAITS], n[STAT_TAKEN]);
		n[STAT_RECORDED] -= MIN(n[STAT_WAITS], n[STAT_RECORDED]);
	}
	if (!profile_is_timed(p))
		return 0;
	if (p->meta.committed && !p->meta.has_waits)
		return errmsg_set(err, -ENODATA,
				  "no waits were recorded in %s; record with tallyctl --off-cpu",
				  l->options->session_dir);
	for (size_t i = 0; i < p->sample_count; i++)
		p->samples[i].count = (uint64_t)(((int64_t)p->samples[i].count + 500) / 1000);
	return 0;
}
