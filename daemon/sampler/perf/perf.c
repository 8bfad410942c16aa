/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The perf sampler: keeps its rings drained, its statistics, and an eye on CPUs that come and go.
 */

#include "daemon/sampler/events.h"
#include "daemon/sampler/perf/switches.h"
#include "daemon/sampler/perf/unclone.h"
#include "daemon/sampler/perf/unseen.h"
#include "daemon/sampler/waits/waits.h"
#include "libutil/os/clock.h"
#include "libutil/os/log.h"

#define LEAST_INTERVAL_NS (10 * NS_PER_MS)
#define WARY_INTERVAL_NS (40 * NS_PER_MS)
#define SCRIPT_INTERVAL_NS (25 * NS_PER_MS) /* a function is named only while it exists */
#define MOST_INTERVAL_NS (500 * NS_PER_MS)
#define LEAST_SCRIPT_GAP_NS (NS_PER_MS / 4)
#define MOVE_CHECK_NS (500 * NS_PER_MS)
#define MOVE_CHECK_SHARE 1000 /* it takes at most one part in this many of a CPU */

struct perf {
	bool sampling;
	uint64_t usual_interval_ns, next_watch, next_move_check;
	uint64_t binaries_met, last_met_at, forks_met;
	struct perf_rings rings;
	struct perf_descendants descendants;
	struct perf_switches switches;
	struct unclone unclone;
	struct unseen unseen;
	uint64_t wanted_us, ran_us; /* of hardware events, as entered so far */
};

static void on_sideband(void *context, const struct sideband *r)
{
	struct sampler *s = context;
	struct perf *p = s->state;

	waits_note_sideband(s->waits, r);
	if (s->target.scope == DB_SCOPE_SYSTEM)
		return;
	if (r->type == SIDEBAND_FORK && !p->rings.plan.by_cpu)
		unclone_note_fork(&p->unclone, r->parent_tid);
	if (r->type == SIDEBAND_EXIT && !p->rings.plan.by_cpu)
		unclone_note_exit(&p->unclone, r->tid);
	if (r->type == SIDEBAND_EXIT && r->tid == r->tgid)
		unseen_check_exit(&p->unseen, s, r->tgid);
}

static void on_sample(void *context, const struct sample *sample)
{
	waits_note_running(((struct sampler *)context)->waits, sample);
}

static void on_switch(void *context, const struct perf_ring *ring,
		      const struct perf_event_header *record)
{
	struct sampler *s = context;
	struct perf *p = s->state;

	perf_switches_take(&p->switches, s, &p->rings.stream, ring, record);
}

static void scan_selected(struct sampler *s)
{
	size_t count;
	uint32_t *tgids = selection_list(s->target.selection, &count);

	for (size_t i = 0; i < count; i++)
		SINK_SIDEBAND(s->sink, SIDEBAND_SCAN, .tgid = tgids[i]);
	free(tgids);
}

static int open_perf(struct sampler *s, struct errmsg *err)
{
	struct perf *p = s->state = calloc(1, sizeof(*p));
	struct perf_rings *r;
	int result;

	if (!p)
		return errmsg_nomem(err);
	r = &p->rings;
	result = perf_plan_make(&r->plan, s, err);
	if (result < 0)
		return result;
	perf_plan_widen(&r->plan, s);
	perf_plan_add_switches(&r->plan, s);
	if ((result = perf_plan_choose_unwinder(&r->plan, s, err)) < 0)
		return result;
	p->descendants.target = &s->target;
	r->stream.descendants = r->plan.by_cpu ? &p->descendants : NULL;
	result = perf_rings_open(r, s, err);
	if (result < 0)
		return result;
	p->unclone.event = &r->plan.events[0];
	unseen_begin(&p->unseen, s);
	r->stream.on_sideband = on_sideband;
	r->stream.on_sample = s->settings->off_cpu ? on_sample : NULL;
	r->stream.on_switch = r->plan.has_switches ? on_switch : NULL;
	r->stream.context = s;
	s->wakers = r->wakers;
	s->waker_count = r->stream.ring_count;
	/*
	 * Sideband without times goes before all of a drain's samples, so those had better be few.
	 */
	if (s->target.scope != DB_SCOPE_SYSTEM || !r->stream.timed_sideband)
		s->interval_ns = LEAST_INTERVAL_NS;
	p->usual_interval_ns = s->interval_ns;
	if (!s->target.is_repeated)
		perf_plan_announce(&r->plan);
	if (r->skips_cpus) {
		log_line("warning: only some kinds of core here have that event; keep the program "
			 "on those with taskset, or choose a generic event");
		s->run->blind = s->run->blind ? "the kernel, and the cores that lack an event"
					      : "the cores that lack an event";
	}
	if (r->copies_less) {
		log_line(
			"warning: little memory can be locked, so stacks deeper than %u kB are cut "
			"short; raise ulimit -l",
			r->plan.callers.memory_size >> 10);
		s->run->stack_limit = r->plan.callers.memory_size;
	}
	/* The sideband is already flowing, so nothing can slip between it and the scan of /proc. */
	if (s->target.scope == DB_SCOPE_SYSTEM)
		SINK_SIDEBAND(s->sink, SIDEBAND_SCAN);
	else if (s->target.scope == DB_SCOPE_PROCESS && s->target.pid)
		scan_selected(s);
	return 0;
}

static int attach_perf(struct sampler *s, uint32_t tgid)
{
	struct perf *p = s->state;
	bool is_followed = false;
	uint32_t *tids;
	size_t count;
	int result = procfs_live_process(tgid) ? procfs_list(tgid, &tids, &count) : -ESRCH;

	if (result < 0)
		return -ESRCH;
	for (size_t i = 0; i < count; i++)
		is_followed |= sink_exit_time(s->sink, tgid, tids[i]) == UINT64_MAX;
	if (!is_followed)
		perf_rings_prune(&p->rings);
	for (size_t i = 0; !is_followed && (result == 0 || result == -ESRCH) && i < count; i++)
		result = perf_rings_attach(&p->rings, tids[i], p->sampling);
	/* Also after a failure, so that no thread gets its events twice. */
	if (!is_followed)
		SINK_SIDEBAND(s->sink, SIDEBAND_SCAN, .tgid = tgid);
	free(tids);
	return result;
}

/* Enters a ring's time and losses in the statistics.  False if its event has stood still. */
static bool read_counters(struct sampler *s, size_t index)
{
	struct perf *p = s->state;
	struct perf_rings *r = &p->rings;
	struct perf_ring *ring = &r->stream.rings[index];
	struct perf_channel *channel = &r->channels[index], before = *channel;
	/*
	 * Events on whole CPUs run for untracked processes too, and then only the sideband follows
	 * the command.
	 */
	bool keeps_time = r->plan.by_cpu ? ring->event == PERF_STREAM_SIDEBAND && p->sampling
					 : ring->event == 0;
	struct perf_reading reading;
	uint64_t from, to;

	if (!channel->count)
		return false;
	reading = perf_rings_read(channel);
	channel->enabled_ns = reading.enabled_ns;
	channel->running_ns = reading.running_ns;
	if (ring->event < PERF_STREAM_SWITCHES)
		perf_stream_note_lost(&r->stream, ring, reading.lost);
	/* A task's event is enabled on every CPU at once, but runs only where the task does. */
	from = s->target.scope == DB_SCOPE_SYSTEM ? before.enabled_ns : before.running_ns;
	to = s->target.scope == DB_SCOPE_SYSTEM ? channel->enabled_ns : channel->running_ns;
	if (keeps_time && to > from) {
		sink_count(s->sink, STAT_OBSERVED_US, to / 1000 - from / 1000);
		p->unseen.observed_us += to / 1000 - from / 1000;
	}
	/* One that waits for a counter is still enabled. */
	return channel->enabled_ns != before.enabled_ns;
}

/* Hardware events take turns when there are more of them than counters.  From the last readings. */
static void enter_multiplexing(struct sampler *s)
{
	struct perf *p = s->state;
	const struct perf_rings *r = &p->rings;
	bool by_task = s->target.scope != DB_SCOPE_SYSTEM && !r->plan.by_cpu;
	uint64_t wanted_ns = 0, ran_ns = 0;

	/* A task's time on the cores that lack an event would look like waiting for a counter. */
	if (by_task && r->skips_cpus) {
		p->unseen.has_gaps = true;
		return;
	}
	for (size_t slot = 1; slot < r->per_cpu; slot++) {
		uint64_t enabled_ns = 0;

		if (!events_needs_counter(r->plan.events[slot - 1].type))
			continue;
		for (size_t i = slot; i < r->stream.ring_count; i += r->per_cpu) {
			enabled_ns = by_task ? MAX(enabled_ns, r->channels[i].enabled_ns)
					     : enabled_ns + r->channels[i].enabled_ns;
			ran_ns += r->channels[i].running_ns;
		}
		wanted_ns += enabled_ns;
	}
	/* The sums fall when a CPU goes offline. */
	if (wanted_ns / 1000 >= p->wanted_us && ran_ns / 1000 >= p->ran_us) {
		sink_count(s->sink, STAT_COUNTER_WANTED_US, wanted_ns / 1000 - p->wanted_us);
		sink_count(s->sink, STAT_COUNTER_RAN_US, ran_ns / 1000 - p->ran_us);
	}
	p->wanted_us = wanted_ns / 1000;
	p->ran_us = ran_ns / 1000;
	p->unseen.has_gaps |= by_task && ran_ns < wanted_ns / 10 * 9;
}

static int enable_perf(struct sampler *s, bool on, struct errmsg *err)
{
	struct perf *p = s->state;
	struct perf_rings *r = &p->rings;
	int result = 0;

	for (size_t i = 0; r->plan.by_cpu && i < r->stream.ring_count; i += r->per_cpu)
		read_counters(s, i);
	/* The first time, a command's exec does it, so that our own code is not sampled. */
	if (!r->plan.sideband.enable_on_exec || r->plan.by_cpu)
		result = perf_rings_switch(r, 0, r->stream.ring_count, on);
	r->plan.sideband.enable_on_exec = 0;
	p->unseen.has_gaps |= !on && procfs_live_process(s->target.pid);
	p->sampling = on;
	/* A task's timer is stopped and started at each switch, and misses what that costs. */
	if (s->run->frequency &&
	    (!r->plan.features.kernel ||
	     (r->plan.events[0].inherit && !events_needs_counter(r->plan.events[0].type))))
		waits_note_missing_time(s->waits);
	perf_switches_announce(s, r);
	if (result < 0)
		return errmsg_file(err, result, "cannot switch the perf events %s",
				   on ? "on" : "off");
	return 0;
}

/* The events of a CPU die when it goes offline, and do not come back with it. */
static void watch_cpus(struct sampler *s)
{
	struct perf *p = s->state;
	struct perf_rings *r = &p->rings;

	for (size_t first = 0, slot; first < r->stream.ring_count; first += r->per_cpu) {
		if (read_counters(s, first))
			continue;
		if (r->channels[first].count) {
			perf_stream_drain(&r->stream);
			for (slot = 1; slot < r->per_cpu; slot++)
				read_counters(s, first + slot);
			perf_rings_close(r, first, r->per_cpu);
			log_line("CPU %zu went offline", first / r->per_cpu);
		}
		if (perf_rings_open_cpu(r, first / r->per_cpu, &slot) <= 0)
			continue;
		perf_rings_switch(r, first, r->per_cpu, p->sampling);
		log_line("CPU %zu came online", first / r->per_cpu);
		perf_stream_invalidate(&r->stream);
	}
}

/*
 * Waking costs as much as a thousand samples.  But the file of a brief program has to be read while
 * it lasts, so a command is watched closely for as long as it keeps turning up new ones.  Nor do we
 * sleep for long where a binary may be overwritten, or a thread may need unclone_note_fork().
 */
static void choose_interval(struct sampler *s)
{
	struct perf *p = s->state;
	struct sink_status status = sink_status(s->sink);
	uint64_t now = p->rings.stream.now, most = MOST_INTERVAL_NS;

	if (p->binaries_met != status.binaries_met || !p->last_met_at)
		p->last_met_at = now;
	p->binaries_met = status.binaries_met;
	if (p->unclone.forks != p->forks_met)
		most = WARY_INTERVAL_NS;
	else if (status.has_fresh_binaries || p->unclone.forks)
		most = MIN(MAX(sink_safe_sleep_ns(s->sink, now), WARY_INTERVAL_NS), most);
	p->forks_met = p->unclone.forks;
	s->interval_ns = MIN(MAX((now - p->last_met_at) / 4, LEAST_INTERVAL_NS), most);
}

/* A script that is not captured is read at the drain, so that comes just after a sample is due. */
static void hurry_for_stacks(struct sampler *s)
{
	const struct perf *p = s->state;
	uint64_t now = clock_ns(), late = sink_script_time(s->sink, true), period;
	const struct unwinder *unwinder = p->rings.plan.callers.unwinder;
	uint64_t patience = UNWINDER_IS_OPEN(unwinder) ? WARY_INTERVAL_NS : SINK_SCRIPT_PATIENCE_NS;

	if (now - sink_script_time(s->sink, false) < SINK_SCRIPT_PATIENCE_NS)
		s->interval_ns = MIN(MAX(sink_safe_sleep_ns(s->sink, now), LEAST_INTERVAL_NS),
				     MIN(s->interval_ns, SCRIPT_INTERVAL_NS));
	if (now - late > patience)
		return;
	period = db_stretch(NS_PER_SEC, s->run->stretch_ppm) / settings_frequency(s->settings);
	period *= (LEAST_SCRIPT_GAP_NS + period - 1) / period;
	s->interval_ns = MIN(period - (now - late) % period, LEAST_INTERVAL_NS);
}

/* A descriptor whose thread has exited would wake us for ever.  The next has the same ring. */
static void replace_waker(struct pollfd *waker, const struct perf_channel *channel)
{
	int next = -1;

	for (size_t i = 1; i < channel->count; i++)
		if (channel->fds[i - 1] == waker->fd)
			next = channel->fds[i];
	*waker = (struct pollfd){ .fd = next, .events = POLLIN };
}

static void drain_stream(void *stream)
{
	perf_stream_drain(stream);
}

/* Of the last thread that was sampled, so that a process is checked as often as it is busy. */
static void check_for_moves(struct sampler *s)
{
	struct perf *p = s->state;
	uint64_t began = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

	if (p->next_move_check)
		sink_check_mappings(s->sink, (struct db_pause){ drain_stream, &p->rings.stream });
	p->next_move_check =
		p->rings.stream.now +
		MAX(MOVE_CHECK_NS,
		    MOVE_CHECK_SHARE * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began));
}

static void drain_perf(struct sampler *s, bool all)
{
	struct perf *p = s->state;
	struct perf_rings *r = &p->rings;

	for (size_t i = 0; i < s->waker_count; i++)
		if (r->wakers[i].revents & (POLLHUP | POLLERR))
			replace_waker(&r->wakers[i], &r->channels[i]);
	perf_stream_drain(&r->stream);
	if (UNWINDER_IS_OPEN(r->plan.callers.unwinder)) {
		uint64_t walked, copied;

		unwinder_end_drain(r->plan.callers.unwinder, &walked, &copied);
		sink_count(s->sink, STAT_WALKED_BY_BPF, walked);
		sink_count(s->sink, STAT_COPIED_BY_BPF, copied);
	}
	if (r->plan.has_switches && p->sampling)
		perf_switches_pace(&p->switches, s, r);
	for (size_t i = 0; all && i < r->stream.ring_count; i++)
		if (i % r->per_cpu || r->plan.by_cpu)
			read_counters(s, i);
	if (all) {
		enter_multiplexing(s);
		unseen_compare_times(&p->unseen, s);
	}
	if (r->stream.monotonic && r->stream.now >= p->next_move_check)
		check_for_moves(s);
	if (s->target.scope != DB_SCOPE_SYSTEM && r->stream.timed_sideband)
		choose_interval(s);
	else
		s->interval_ns = p->usual_interval_ns;
	if (r->stream.callers)
		hurry_for_stacks(s);
	if (s->target.scope == DB_SCOPE_SYSTEM && r->stream.now >= p->next_watch) {
		p->next_watch = r->stream.now + NS_PER_SEC / 2;
		watch_cpus(s);
	}
}

static void close_perf(struct sampler *s)
{
	struct perf *p = s->state;

	unclone_close(&p->unclone);
	perf_rings_free(&p->rings);
	if (UNWINDER_IS_OPEN(p->rings.plan.callers.unwinder))
		unwinder_close(p->rings.plan.callers.unwinder);
	free(p);
}

const struct sampler_ops perf_sampler = {
	.name = "perf",
	.sees = "everything, by counters or the CPU clock",
	.automatic = true,
	.waits = SAMPLER_WAITS_WITH_SIDEBAND,
	.check = perf_plan_check,
	.open = open_perf,
	.enable = enable_perf,
	.drain = drain_perf,
	.attach = attach_perf,
	.close = close_perf,
};
