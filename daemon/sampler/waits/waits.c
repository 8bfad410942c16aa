/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/waits/waits.h"

#include "daemon/sampler/waits/waiter.h"
#include "libutil/os/clock.h"
#include "libutil/os/file.h"

#define MAX_THREADS 32768
#define OWN_SHARE 32 /* glances and searches each take at most one part in this many of a CPU */
#define EXACT_GAP_NS (3 * NS_PER_MS)
#define LEAST_SEARCH_GAP_NS (250 * NS_PER_MS)
#define MAX_NEW_PIDS 256

struct waits {
	struct wait_common common;
	struct htable threads;
	bool is_on, awaits_exec;
	uint64_t next_round, next_search, last_round, last_cost;
	uint32_t last_pid; /* that the kernel had given out at the last round */
	uint8_t stack[];
};

struct wait_common *waits_common(struct waits *w)
{
	return &w->common;
}

struct waiter *waits_find(const struct waits *w, uint32_t tid)
{
	if (!w)
		return NULL;
	htable_for_each_match(node, &w->threads, hash_mix(tid))
		if (container_of(node, struct waiter, node)->tid == tid)
			return container_of(node, struct waiter, node);
	return NULL;
}

/* "born" is 0 for a thread that has run already. */
static void follow(struct waits *w, uint32_t tgid, uint32_t tid, uint64_t born)
{
	struct waiter *t;

	if (waits_find(w, tid) || w->threads.count == MAX_THREADS || !(t = calloc(1, sizeof(*t))))
		return;
	t->tgid = tgid;
	t->tid = tid;
	t->is_new = !born;
	t->from = t->seen_at = t->began_at = born;
	t->state =
		born && w->common.is_exact && !w->common.summed ? THREAD_RUNNABLE : THREAD_RUNNING;
	htable_insert(&w->threads, &t->node, hash_mix(tid));
}

static void free_waiter(struct hnode *node)
{
	sink_free_site(container_of(node, struct waiter, node)->site);
	free(container_of(node, struct waiter, node));
}

static void forget_all(struct waits *w)
{
	htable_for_each(node, &w->threads)
		waiter_end_sums(&w->common, container_of(node, struct waiter, node));
	htable_clear(&w->threads, free_waiter);
}

static void forget(struct waits *w, struct waiter *t, uint64_t time)
{
	waiter_flush(&w->common, t, time);
	waiter_end_sums(&w->common, t);
	htable_remove(&w->threads, &t->node);
	if (w->common.sampler->ops->waits == SAMPLER_WAITS_ALONE)
		SINK_SIDEBAND(w->common.sampler->sink, SIDEBAND_EXIT, time, .tid = t->tid);
	free_waiter(&t->node);
}

/* Whether a process runs tallyctl, as its helper does, and the command until it calls exec. */
static bool is_tallyctl(const struct target *target, uint32_t tgid)
{
	struct stat own, theirs;

	return stat(procfs_path(target->reaper, "exe").text, &own) == 0 &&
	       stat(procfs_path(tgid, "exe").text, &theirs) == 0 && own.st_ino == theirs.st_ino &&
	       own.st_dev == theirs.st_dev;
}

static bool is_wanted(const struct target *target, uint32_t tgid)
{
	if (target->selection)
		return selection_includes(target->selection, tgid);
	if (target->scope == DB_SCOPE_SYSTEM)
		return tgid != (uint32_t)getpid();
	return sampler_descends(target, tgid, false) && !is_tallyctl(target, tgid);
}

/* Scans /proc for threads.  perf reports an exit also for one that it may no longer follow. */
static void search(struct waits *w)
{
	const struct sampler *s = w->common.sampler;
	size_t count, thread_count;
	uint32_t *tgids, *tids;

	procfs_list(0, &tgids, &count);
	for (size_t i = 0; i < count; i++) {
		if (!is_wanted(&s->target, tgids[i]))
			continue;
		procfs_list(tgids[i], &tids, &thread_count);
		for (size_t j = 0; j < thread_count; j++) {
			uint64_t exit_time = sink_exit_time(s->sink, tgids[i], tids[j]);

			if (!exit_time || exit_time == UINT64_MAX)
				follow(w, tgids[i], tids[j], 0);
		}
		free(tids);
	}
	free(tgids);
}

/* When a thread began.  /proc has that only in ticks, and on another clock. */
static uint64_t birth_of(const struct waits *w, uint32_t tid, uint64_t now)
{
	struct proc_stat stat = { 0 };
	uint64_t age_ms;

	procfs_read_stat(tid, &stat);
	age_ms = clock_uptime_ms() - stat.start_ticks * 1000 / (uint64_t)sysconf(_SC_CLK_TCK);
	return now - MIN(age_ms * NS_PER_MS, now - w->last_round);
}

/* For a sampler that reports no forks.  /proc/loadavg ends with the last pid given out. */
static void find_newborn(struct waits *w, uint64_t now)
{
	uint32_t before = w->last_pid, tgid;
	char text[80];

	if (file_read_text("/proc/loadavg", text, sizeof(text)) < 0 || !strchr(text, ' '))
		return;
	w->last_pid = (uint32_t)strtoull(strrchr(text, ' '), NULL, 10);
	for (uint32_t tid = before + 1; before && tid <= MIN(w->last_pid, before + MAX_NEW_PIDS);
	     tid++)
		if ((tgid = procfs_live_process(tid)) &&
		    is_wanted(&w->common.sampler->target, tgid))
			follow(w, tgid, tid, birth_of(w, tid, now));
}

/* Those that have gone are forgotten afterwards, as the table may not change under a loop. */
static void glance_at_all(struct waits *w, uint64_t now, bool all)
{
	struct waiter **gone = NULL;
	size_t count = 0;

	htable_for_each(node, &w->threads) {
		struct waiter *t = container_of(node, struct waiter, node);

		if (!all && now < t->due_at)
			continue;
		if (waiter_glance(&w->common, t)) {
			if (all)
				waiter_flush(&w->common, t, t->seen_at);
		} else if (ARRAY_RESERVE(gone, count)) {
			gone[count++] = t;
		}
	}
	for (size_t i = 0; i < count; i++) {
		struct waiter *t = gone[i];

		if (!t->gone_at)
			t->gone_at = MAX(now, t->seen_at);
		/* With exact records, that of the exit is on its way, unless it has been lost. */
		if (all || !w->common.is_exact)
			forget(w, t, t->seen_at + (t->gone_at - t->seen_at) / 2);
	}
	free(gone);
}

/* Whether each thread that comes to be wanted is born of one that is followed, and is reported. */
static bool hears_of_all(const struct sampler *s)
{
	return s->ops->waits != SAMPLER_WAITS_ALONE &&
	       !(s->target.selection && selection_is_by_name(s->target.selection));
}

static uint64_t own_cost(uint64_t *began)
{
	uint64_t before = *began;

	*began = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	return OWN_SHARE * (*began - before);
}

void waits_poll(struct waits *w, bool all)
{
	uint64_t now = w && w->is_on ? clock_ns() : 0, cpu_ns = 0, gap, cost;
	const struct sampler *s;

	if (!now || (!all && now < w->next_round))
		return;
	s = w->common.sampler;
	own_cost(&cpu_ns);
	if (s->ops->waits == SAMPLER_WAITS_ALONE)
		find_newborn(w, now);
	if (w->awaits_exec && s->ops->waits == SAMPLER_WAITS_ALONE &&
	    !is_tallyctl(&s->target, s->target.pid)) {
		w->awaits_exec = false;
		follow(w, s->target.pid, s->target.pid, w->last_round ? w->last_round : now);
	}
	if (!w->awaits_exec && now >= w->next_search) {
		search(w);
		cost = 4 * own_cost(&cpu_ns);
		w->next_search =
			hears_of_all(s) ? UINT64_MAX : now + MAX(LEAST_SEARCH_GAP_NS, cost);
	}
	glance_at_all(w, now, all);
	gap = w->common.is_exact ? EXACT_GAP_NS : w->common.period_ns;
	/* Reading a new binary is slow, so the gap follows the cheaper of the last two rounds. */
	cost = own_cost(&cpu_ns);
	gap = MAX(gap, MIN(cost, w->last_cost));
	w->last_cost = all ? w->last_cost : cost;
	w->next_round = now + gap / 2 + hash_mix(now) % gap;
	w->last_round = now;
}

uint64_t waits_interval_ns(const struct waits *w)
{
	uint64_t now = w && w->is_on ? clock_ns() : 0;

	return now ? w->next_round - MIN(w->next_round, now) : UINT64_MAX;
}

void waits_enable(struct waits *w, bool on)
{
	if (!w)
		return;
	waits_poll(w, true);
	forget_all(w);
	w->is_on = on;
	w->next_round = w->next_search = w->last_pid = 0;
	waits_poll(w, false);
}

/*
 * A thread that calls exec takes the number of the first, whose exit has been reported.  No record
 * ends its old number, which is the only one that the process has left.
 */
static void forget_former_number(struct waits *w, const struct sideband *exec)
{
	htable_for_each(node, &w->threads) {
		struct waiter *t = container_of(node, struct waiter, node);

		if (t->tgid == exec->tgid) {
			forget(w, t, exec->time);
			return;
		}
	}
}

void waits_note_sideband(struct waits *w, const struct sideband *r)
{
	struct waiter *t = waits_find(w, r->tid);

	if (!w)
		return;
	if (r->type == SIDEBAND_LOST)
		w->next_search = MIN(w->next_search, r->time + LEAST_SEARCH_GAP_NS);
	if (r->type == SIDEBAND_EXIT && t)
		forget(w, t, r->time);
	if (w->is_on && r->type == SIDEBAND_FORK &&
	    (!r->parent_tid || waits_find(w, r->parent_tid)))
		follow(w, r->tgid, r->tid, r->time);
	if (r->type != SIDEBAND_EXEC && r->type != SIDEBAND_MAYBE_EXEC)
		return;
	if (!t && r->type == SIDEBAND_EXEC)
		forget_former_number(w, r);
	if (w->is_on && !t && (w->awaits_exec || is_wanted(&w->common.sampler->target, r->tgid)))
		follow(w, r->tgid, r->tgid, w->awaits_exec ? r->time : 0);
	if (w->awaits_exec && w->is_on)
		w->next_search = UINT64_MAX;
	w->awaits_exec = false;
}

void waits_note_running(struct waits *w, const struct sample *sample)
{
	struct waiter *t = waits_find(w, sample->tid);

	if (t)
		waiter_note_running(&w->common, t, sample);
}

void waits_note_missing_time(struct waits *w)
{
	if (w)
		w->common.misses_time = true;
}

void waits_set_exact(struct waits *w, bool is_exact)
{
	if (!w || w->common.is_exact == is_exact)
		return;
	htable_for_each(node, &w->threads)
		waiter_change_mode(&w->common, container_of(node, struct waiter, node));
	w->common.is_exact = is_exact;
	w->next_round = 0;
}

void waits_note_site(struct waits *w, const struct sample *sample, uint32_t key)
{
	struct waiter *t = waits_find(w, sample->tid);

	if (!t || !w->common.is_exact || w->common.summed)
		return;
	waiter_set_site(&w->common, t, sample);
	t->key = key;
}

void waits_note_switch(struct waits *w, uint32_t tid, uint64_t time, enum thread_state state)
{
	struct waiter *t = waits_find(w, tid);

	if (t && w->common.is_exact)
		waiter_switch(&w->common, t, time, state);
}

int waits_open(struct sampler *s, struct errmsg *err)
{
	static const struct db_event event = {
		{ .name = DB_EVENT_OFF_CPU, .kernel = true, .user = true }, "time off the CPU", 0
	};
	struct waits *w;

	if (!s->settings->off_cpu)
		return 0;
	w = s->waits = calloc(1, sizeof(*w) + (s->settings->callgraph ? WAITER_MAX_STACK : 0));
	if (!w)
		return errmsg_nomem(err);
	w->common.sampler = s;
	w->common.period_ns = (uint32_t)db_stretch(NS_PER_SEC, s->run->stretch_ppm) /
			      (uint32_t)settings_frequency(s->settings);
	w->common.stack = s->settings->callgraph ? w->stack : NULL;
	w->awaits_exec = s->target.scope == DB_SCOPE_COMMAND;
	s->run->events[s->run->event_count++] = event;
	return 0;
}

void waits_close(struct waits *w)
{
	if (w)
		forget_all(w);
	free(w);
}
