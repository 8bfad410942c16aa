/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/waits/waiter.h"

#include "libutil/os/clock.h"

#define LEAST_RUNNABLE_NS ((int64_t)NS_PER_MS) /* that is attributed to one sample on the CPU */
#define RUNNABLE_SPREAD 4    /* each such sample takes one part in this many of what is pending */
#define LONG_DELAY_NS 250000 /* a shorter one is not worth reading another file of /proc for */
#define UNSAMPLED_PERIODS 3  /* more than a sample that is late or on its way could explain */
#define BACKOFF_SHARE 64     /* the next glance comes after one part in this many of a wait's age */

static bool is_blocked(enum thread_state state)
{
	return state >= THREAD_SLEEPING;
}

static bool is_traced(const struct wait_common *c)
{
	return c->is_exact && !c->summed;
}

bool waiter_key_is_disk(const struct wait_common *c, uint32_t key)
{
	return key && c->disk_keys[key % ARRAY_SIZE(c->disk_keys)] == key;
}

void waiter_note_key(struct wait_common *c, uint32_t key, enum thread_state state)
{
	uint32_t *known = &c->disk_keys[key % ARRAY_SIZE(c->disk_keys)];

	*known = state == THREAD_DISK ? key : *known == key ? 0 : *known;
}

void waiter_set_site(const struct wait_common *c, struct waiter *t, const struct sample *sample)
{
	sink_free_site(t->site);
	t->site = sink_keep_site(c->sampler->sink, sample);
	t->has_site = true;
	t->key = 0;
}

static void record_wait(const struct wait_common *c, struct waiter *t, enum thread_state state,
			uint64_t from, uint64_t to)
{
	if (from >= to)
		return;
	if (!t->has_site)
		waiter_set_site(c, t,
				&(struct sample){ .time = to,
						  .tgid = t->tgid,
						  .tid = t->tid,
						  .mode = SAMPLE_ELSEWHERE });
	if (t->site)
		sink_wait(c->sampler->sink, t->site, state, from, to);
	t->runnable_ns -= state == THREAD_RUNNABLE ? (int64_t)(to - from) : 0;
}

static void record_present_wait(const struct wait_common *c, struct waiter *t, uint64_t until)
{
	if (t->state != THREAD_RUNNING)
		record_wait(c, t, t->state, t->from, until);
	t->from = MAX(t->from, until);
}

static void record_runnable(const struct wait_common *c, struct waiter *t, int64_t ns,
			    uint64_t until)
{
	record_wait(c, t, THREAD_RUNNABLE, until - (uint64_t)MAX(ns, 0), until);
}

/*
 * No record tells of a wake-up.  But the kernel sums the time spent runnable, and what preemptions
 * do not explain of that is taken from the ends of the thread's next waits.
 */
void waiter_switch(const struct wait_common *c, struct waiter *t, uint64_t time,
		   enum thread_state state)
{
	if (state == THREAD_RUNNING && is_blocked(t->state)) {
		record_present_wait(c, t, time - (uint64_t)MAX(t->runnable_ns, 0));
		t->state = THREAD_RUNNABLE;
	}
	if (state == THREAD_RUNNING)
		record_present_wait(c, t, time);
	if (is_blocked(state) && waiter_key_is_disk(c, t->key))
		state = THREAD_DISK;
	t->state = state;
	t->from = MAX(t->from, time);
	t->is_new = false;
	t->due_at = 0;
}

/* Finds the site of a blocked thread.  False if it has woken. */
static bool find_site(const struct wait_common *c, struct waiter *t, struct glance *g, uint64_t now)
{
	struct callers callers = { .has_user_side = true,
				   .registers = &g->registers,
				   .memory = c->stack,
				   .is_held = true };
	struct sample sample = {
		.time = now, .tgid = t->tgid, .tid = t->tid, .cpu = g->cpu, .mode = SAMPLE_ELSEWHERE
	};
	char comm[COMM_SIZE];

	if (!g->registers.arch)
		glance_add_registers(t->tid, g);
	if (!is_blocked(g->state))
		return false;
	if (g->registers.arch) {
		sample.mode = SAMPLE_USER;
		sample.address = g->registers.value[SLOT_PC];
		sample.callers = c->stack ? &callers : NULL;
	}
	if (sample.callers)
		callers.memory_size =
			procfs_read_memory(t->tid, g->registers.value[g->registers.arch->sp],
					   c->stack, WAITER_MAX_STACK);
	if (c->sampler->ops->waits != SAMPLER_WAITS_WITH_SIDEBAND && procfs_read_comm(t->tid, comm))
		SINK_SIDEBAND(c->sampler->sink, SIDEBAND_STOPPED, .tgid = t->tgid, .tid = t->tid,
			      .name = comm, .region.start = c->stack ? 0 : sample.address);
	waiter_set_site(c, t, &sample);
	return true;
}

static void begin_wait(const struct wait_common *c, struct waiter *t, struct glance *g,
		       uint64_t now)
{
	t->state = is_blocked(g->state) && find_site(c, t, g, now) ? g->state : THREAD_RUNNING;
	t->from = t->began_at = now;
}

/* Takes up to "most" from the blocked time that has not been recorded yet. */
static uint64_t take_pending(struct waiter *t, const struct glance *g, int64_t most)
{
	int64_t taken = MAX(MIN(most, t->blocked_ns + (g->is_coarse ? 2 * GLANCE_TICK_NS : 0)), 0);

	t->blocked_ns -= taken;
	return (uint64_t)taken;
}

/*
 * A wait gets half of the gap on either side of the glance that sees it.  Where the kernel has said
 * how long the thread was runnable, the rest is known to be waits too, and may catch up.  What is
 * still left over, such as the stops of a tracer, counts as runnable.
 */
static void poll_change(const struct wait_common *c, struct waiter *t, struct glance *g,
			uint64_t now)
{
	int64_t gap = (int64_t)(now - t->seen_at), kept;

	if (is_blocked(t->state))
		record_present_wait(c, t, t->seen_at + take_pending(t, g, gap / 2));
	begin_wait(c, t, g, now);
	if (is_blocked(t->state))
		t->from -= take_pending(t, g, g->has_delay ? 2 * gap : gap / 2);
	kept = (g->has_delay ? 4 * gap : gap) +
	       (g->is_coarse || !is_blocked(t->state) ? 2 * GLANCE_TICK_NS : 0);
	kept = MAX(MIN(t->blocked_ns, kept), 0);
	t->runnable_ns += t->blocked_ns - kept;
	t->blocked_ns = kept;
	if (is_blocked(t->state)) {
		t->is_waking = true;
		record_runnable(c, t, t->runnable_ns - t->preempted_ns, t->from);
		t->woken_ns = 0;
	}
}

/* How many of the thread's turns since the last call did not follow a wait of its own. */
static uint32_t count_preemptions(struct waiter *t, const struct glance *g, uint32_t most)
{
	struct proc_signals status;
	int32_t count;

	if (!procfs_read_signals(t->tid, &status))
		return 0;
	/* A present sleep has been counted, but the turn that follows it has not. */
	count = (int32_t)(g->switches + is_blocked(g->state) - (status.sleeps - g->stops) -
			  t->preemptions);
	count = MAX(count, 0);
	t->preemptions += (uint32_t)count;
	return MIN((uint32_t)count, most);
}

/*
 * The kernel adds to a thread's delay each time that it gets a turn on a CPU.  The first delay
 * after a wait belongs to that wait, and those after preemptions to the running code.  The others
 * follow waits that no poll saw.  Short delays stay pending for whichever site comes next.
 */
static void split_delay(const struct wait_common *c, struct waiter *t, const struct glance *g,
			uint64_t now)
{
	uint32_t turns = MAX(g->switches - t->switches, 1);
	int64_t each = (int64_t)(g->delay_ns - t->delay_ns) / turns;

	if (t->is_waking)
		record_runnable(c, t, MIN(each, t->runnable_ns + t->blocked_ns), now);
	turns -= t->is_waking;
	t->is_waking = false;
	if (each >= LONG_DELAY_NS) {
		uint32_t preemptions = count_preemptions(t, g, turns);

		t->preempted_ns += each * preemptions;
		t->woken_ns += each * (turns - preemptions);
	}
}

/* Records CPU time that the sampler is blind to: what the thread used beyond its samples. */
static void record_unsampled(const struct wait_common *c, struct waiter *t, const struct glance *g,
			     uint64_t now)
{
	struct wait_site *site;

	t->unsampled_ns += (int64_t)(g->cpu_ns - t->cpu_ns - t->sampled_ns);
	if (t->unsampled_ns < UNSAMPLED_PERIODS * (int64_t)c->period_ns)
		return;
	t->unsampled_ns -= c->period_ns;
	site = sink_keep_site(c->sampler->sink, &(struct sample){ .time = now,
								  .tgid = t->tgid,
								  .tid = t->tid,
								  .mode = SAMPLE_ELSEWHERE });
	if (site)
		sink_wait(c->sampler->sink, site, THREAD_RUNNING, now - (uint64_t)t->unsampled_ns,
			  now);
	sink_free_site(site);
	t->unsampled_ns = c->period_ns;
}

void waiter_take_glance(struct wait_common *c, struct waiter *t, struct glance *g, uint64_t now)
{
	int64_t gap = (int64_t)(now - t->seen_at), delayed = (int64_t)(g->delay_ns - t->delay_ns);
	bool is_same = is_blocked(t->state) && g->state == t->state && g->switches == t->switches;
	bool has_readings;

	/* A thread that calls exec takes the number of the first, and brings its own clocks. */
	if (g->cpu_ns < t->cpu_ns || g->delay_ns < t->delay_ns) {
		waiter_flush(c, t, t->seen_at);
		t->is_new = true;
	}
	/* A switch may come before the first glance, whose clocks then cover a whole life. */
	has_readings = !t->is_new && t->seen_at;
	t->runnable_ns = has_readings ? t->runnable_ns + delayed : 0;
	if (c->misses_time && has_readings)
		record_unsampled(c, t, g, now);
	if (t->summed) {
		c->summed->flush(c, t, g, now);
		t->began_at = is_same ? t->began_at : now;
		t->state = g->state;
	} else if (t->is_new) {
		t->blocked_ns = t->preempted_ns = t->woken_ns = 0;
		if (!is_same) {
			record_present_wait(c, t, now);
			begin_wait(c, t, g, now);
		}
		t->is_waking = is_blocked(t->state);
	} else if (is_traced(c)) {
		if (is_blocked(t->state) && is_blocked(g->state))
			waiter_note_key(c, t->key, t->state = g->state);
	} else if (!is_same) {
		t->blocked_ns += gap - (int64_t)(g->cpu_ns - t->cpu_ns) - delayed;
		if (delayed || g->cpu_ns != t->cpu_ns)
			split_delay(c, t, g, now);
		poll_change(c, t, g, now);
	}
	t->due_at = is_traced(c) ? UINT64_MAX : now + (now - t->began_at) / BACKOFF_SHARE;
	t->is_new = false;
	t->seen_at = now;
	t->gone_at = t->sampled_ns = 0;
	t->cpu_ns = g->cpu_ns;
	t->delay_ns = g->delay_ns;
	t->switches = g->switches;
}

bool waiter_glance(struct wait_common *c, struct waiter *t)
{
	struct sampler *s = c->sampler;
	uint64_t before = t->summed ? clock_ns() : 0; /* so that any later switch shows as such */
	struct glance g;

	if (!(s->ops->glance ? s->ops->glance(s, t->tid, &g) : glance_in_proc(t->tid, &g)))
		return false;
	waiter_take_glance(c, t, &g, before ? before : clock_ns());
	sink_count(s->sink, STAT_GLANCES, !c->is_exact);
	sink_count(s->sink, STAT_GLANCES_UNTIMED, !g.has_delay);
	return true;
}

void waiter_end_sums(struct wait_common *c, struct waiter *t)
{
	if (!t->summed)
		return;
	c->summed->release(c, t->summed);
	t->summed = NULL;
	t->state = THREAD_RUNNING;
	t->is_waking = false;
	t->blocked_ns = t->runnable_ns = 0;
}

/*
 * With many threads a glance may be seconds old, so the old mode takes one more.  Polling can go on
 * from its readings, but has none to go on from after tracing.  A thread that BPF has not taken
 * over is polled in either mode.
 */
void waiter_change_mode(struct wait_common *c, struct waiter *t)
{
	bool is_there;

	assert(c->summed || !t->summed);
	t->due_at = 0;
	if (c->summed && !t->summed)
		return;
	if (is_traced(c)) {
		t->is_new = true;
		return;
	}
	is_there = waiter_glance(c, t);
	/* Sums end as at an exit, so that a wait counts even if the thread has not run since. */
	waiter_flush(c, t, t->summed ? clock_ns() : t->seen_at);
	t->is_new = !(is_there && t->summed);
	waiter_end_sums(c, t);
}

void waiter_note_running(const struct wait_common *c, struct waiter *t, const struct sample *sample)
{
	uint64_t from = t->seen_at - (uint64_t)t->runnable_ns;
	int64_t pending = t->runnable_ns - t->woken_ns;
	int64_t ns = MAX(pending / RUNNABLE_SPREAD, LEAST_RUNNABLE_NS);

	t->sampled_ns += sample->count * (uint64_t)c->period_ns;
	if (is_traced(c) || t->summed || t->is_new || t->is_waking || pending < LEAST_RUNNABLE_NS ||
	    sample->mode == SAMPLE_ELSEWHERE)
		return;
	waiter_set_site(c, t, sample);
	record_wait(c, t, THREAD_RUNNABLE, from, from + (uint64_t)ns);
	t->preempted_ns = MAX(MIN(t->preempted_ns - ns, t->runnable_ns), 0);
}

void waiter_flush(struct wait_common *c, struct waiter *t, uint64_t time)
{
	uint64_t unseen = 0;

	if (t->summed) {
		c->summed->flush(c, t, NULL, time);
		return;
	}
	record_present_wait(c, t, time);
	if (is_traced(c) || t->is_new)
		return;
	/* If the thread has exited since the last glance, only its samples say how much it ran. */
	if (!is_blocked(t->state) && time > t->seen_at + t->sampled_ns)
		unseen = time - t->seen_at - t->sampled_ns;
	if (t->switches)
		t->blocked_ns += (int64_t)unseen;
	else
		record_wait(c, t, THREAD_UNSEEN, time - unseen, time);
	t->runnable_ns += t->blocked_ns;
	t->blocked_ns = t->preempted_ns = t->woken_ns = 0;
	record_runnable(c, t, t->runnable_ns, time);
}
