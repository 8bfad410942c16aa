/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/waits/waiter.h"

#include "libutil/os/clock.h"

#define TICK_NS ((int64_t)(10 * NS_PER_MS)) /* by which a reading of CPU time may be behind */
#define LEAST_PAYMENT_NS ((int64_t)NS_PER_MS)
#define SAMPLES_TO_PAY 4    /* on the CPU, over which time spent runnable is spread */
#define UNSAMPLED_PERIODS 3 /* more than a sample that is late or on its way could explain */
#define REST_SHARE 64	    /* a wait is left alone for up to one part in this many of its age */

static bool is_blocked(enum thread_state state)
{
	return state >= THREAD_SLEEPING;
}

static bool is_traced(const struct ledger *l)
{
	return l->is_exact && !l->summed;
}

bool ledger_is_disk(const struct ledger *l, uint32_t key)
{
	return key && l->disk_keys[key % ARRAY_SIZE(l->disk_keys)] == key;
}

void ledger_learn(struct ledger *l, uint32_t key, enum thread_state state)
{
	uint32_t *known = &l->disk_keys[key % ARRAY_SIZE(l->disk_keys)];

	*known = state == THREAD_DISK ? key : *known == key ? 0 : *known;
}

void waiter_set_site(const struct ledger *l, struct waiter *t, const struct sample *sample)
{
	sink_free_site(t->site);
	t->site = sink_keep_site(l->sampler->sink, sample);
	t->has_site = true;
	t->key = 0;
}

static void pay(const struct ledger *l, struct waiter *t, enum thread_state state, uint64_t from,
		uint64_t to)
{
	if (from >= to)
		return;
	if (!t->has_site)
		waiter_set_site(l, t,
				&(struct sample){ .time = to,
						  .tgid = t->tgid,
						  .tid = t->tid,
						  .mode = SAMPLE_ELSEWHERE });
	if (t->site)
		sink_wait(l->sampler->sink, t->site, state, from, to);
	t->runnable_ns -= state == THREAD_RUNNABLE ? (int64_t)(to - from) : 0;
}

static void pay_present_wait(const struct ledger *l, struct waiter *t, uint64_t until)
{
	if (t->state != THREAD_RUNNING)
		pay(l, t, t->state, t->from, until);
	t->from = MAX(t->from, until);
}

static void pay_runnable(const struct ledger *l, struct waiter *t, uint64_t until)
{
	pay(l, t, THREAD_RUNNABLE, until - (uint64_t)MAX(t->runnable_ns, 0), until);
}

/*
 * No record tells of a wake-up.  But the kernel sums the time spent runnable, and what preemptions
 * do not explain of that is taken from the ends of the thread's next waits.
 */
void waiter_switch(const struct ledger *l, struct waiter *t, uint64_t time, enum thread_state state)
{
	if (state == THREAD_RUNNING && is_blocked(t->state)) {
		pay_present_wait(l, t, time - (uint64_t)MAX(t->runnable_ns, 0));
		t->state = THREAD_RUNNABLE;
	}
	if (state == THREAD_RUNNING)
		pay_present_wait(l, t, time);
	if (is_blocked(state) && ledger_is_disk(l, t->key))
		state = THREAD_DISK;
	t->state = state;
	t->from = MAX(t->from, time);
	t->is_new = false;
	t->due_at = 0;
}

/* Finds the site of a blocked thread.  False if it has woken. */
static bool find_site(const struct ledger *l, struct waiter *t, struct glance *g, uint64_t now)
{
	struct callers callers = { .has_user_side = true,
				   .registers = &g->registers,
				   .memory = l->stack,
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
		sample.callers = l->stack ? &callers : NULL;
	}
	if (sample.callers)
		callers.memory_size =
			procfs_read_memory(t->tid, g->registers.value[g->registers.arch->sp],
					   l->stack, WAITER_MAX_STACK);
	if (l->sampler->ops->waits != SAMPLER_WAITS_WITH_SIDEBAND && procfs_read_comm(t->tid, comm))
		SINK_SIDEBAND(l->sampler->sink, SIDEBAND_STOPPED, .tgid = t->tgid, .tid = t->tid,
			      .name = comm, .region.start = l->stack ? 0 : sample.address);
	waiter_set_site(l, t, &sample);
	return true;
}

static void begin_wait(const struct ledger *l, struct waiter *t, struct glance *g, uint64_t now)
{
	t->state = is_blocked(g->state) && find_site(l, t, g, now) ? g->state : THREAD_RUNNING;
	t->from = t->began_at = now;
}

/* Up to so much of what is owed. */
static uint64_t take_owed(struct waiter *t, const struct glance *g, int64_t most)
{
	int64_t taken = MAX(MIN(most, t->blocked_ns + (g->is_coarse ? 2 * TICK_NS : 0)), 0);

	t->blocked_ns -= taken;
	return (uint64_t)taken;
}

/*
 * A wait gets half of the gap on either side of the glance that sees it.  Where the kernel has said
 * how long the thread was runnable, the rest is known to be waits too, and may catch up.  What is
 * still left over, such as the stops of a tracer, counts as runnable.
 */
static void poll_change(const struct ledger *l, struct waiter *t, struct glance *g, uint64_t now)
{
	int64_t gap = (int64_t)(now - t->seen_at), kept;

	if (is_blocked(t->state))
		pay_present_wait(l, t, t->seen_at + take_owed(t, g, gap / 2));
	begin_wait(l, t, g, now);
	if (is_blocked(t->state))
		t->from -= take_owed(t, g, g->has_delay ? 2 * gap : gap / 2);
	kept = (g->has_delay ? 4 * gap : gap) +
	       (g->is_coarse || !is_blocked(t->state) ? 2 * TICK_NS : 0);
	kept = MAX(MIN(t->blocked_ns, kept), 0);
	t->runnable_ns += t->blocked_ns - kept;
	t->blocked_ns = kept;
	if (is_blocked(t->state))
		pay_runnable(l, t, t->from);
}

/* Time on the CPU that the sampler is blind to, which shows as more than its samples add up to. */
static void pay_unsampled(const struct ledger *l, struct waiter *t, const struct glance *g,
			  uint64_t now)
{
	struct wait_site *site;

	t->unsampled_ns += (int64_t)(g->cpu_ns - t->cpu_ns - t->sampled_ns);
	if (t->unsampled_ns < UNSAMPLED_PERIODS * (int64_t)l->period_ns)
		return;
	t->unsampled_ns -= l->period_ns;
	site = sink_keep_site(l->sampler->sink, &(struct sample){ .time = now,
								  .tgid = t->tgid,
								  .tid = t->tid,
								  .mode = SAMPLE_ELSEWHERE });
	if (site)
		sink_wait(l->sampler->sink, site, THREAD_RUNNING, now - (uint64_t)t->unsampled_ns,
			  now);
	sink_free_site(site);
	t->unsampled_ns = l->period_ns;
}

void waiter_take_glance(struct ledger *l, struct waiter *t, struct glance *g, uint64_t now)
{
	int64_t gap = (int64_t)(now - t->seen_at), delayed = (int64_t)(g->delay_ns - t->delay_ns);
	bool is_same = is_blocked(t->state) && g->state == t->state && g->switches == t->switches;

	t->runnable_ns = t->is_new ? 0 : t->runnable_ns + delayed;
	if (l->misses_kernel && !t->is_new)
		pay_unsampled(l, t, g, now);
	if (t->summed) {
		l->summed->settle(l, t, g, now);
		t->began_at = is_same ? t->began_at : now;
		t->state = g->state;
	} else if (t->is_new) {
		t->blocked_ns = 0;
		if (!is_same) {
			pay_present_wait(l, t, now);
			begin_wait(l, t, g, now);
		}
	} else if (is_traced(l)) {
		if (is_blocked(t->state) && is_blocked(g->state))
			ledger_learn(l, t->key, t->state = g->state);
	} else if (!is_same) {
		t->blocked_ns += gap - (int64_t)(g->cpu_ns - t->cpu_ns) - delayed;
		poll_change(l, t, g, now);
	}
	t->due_at = is_traced(l) ? UINT64_MAX : now + (now - t->began_at) / REST_SHARE;
	t->is_new = false;
	t->seen_at = now;
	t->sampled_ns = 0;
	t->cpu_ns = g->cpu_ns;
	t->delay_ns = g->delay_ns;
	t->switches = g->switches;
}

bool waiter_glance(struct ledger *l, struct waiter *t)
{
	struct sampler *s = l->sampler;
	uint64_t before = t->summed ? clock_ns() : 0; /* so that any later switch shows as such */
	struct glance g;

	if (!(s->ops->glance ? s->ops->glance(s, t->tid, &g) : glance_in_proc(t->tid, &g)))
		return false;
	waiter_take_glance(l, t, &g, before ? before : clock_ns());
	sink_count(s->sink, STAT_GLANCES, !l->is_exact);
	sink_count(s->sink, STAT_GLANCES_UNTIMED, !g.has_delay);
	return true;
}

void waiter_end_sums(struct ledger *l, struct waiter *t)
{
	if (!t->summed)
		return;
	l->summed->release(l, t->summed);
	t->summed = NULL;
	t->state = THREAD_RUNNING;
	t->blocked_ns = t->runnable_ns = 0;
}

void waiter_note_running(const struct ledger *l, struct waiter *t, const struct sample *sample)
{
	uint64_t from = t->seen_at - (uint64_t)t->runnable_ns;

	t->sampled_ns += sample->count * (uint64_t)l->period_ns;
	if (is_traced(l) || t->summed || is_blocked(t->state) ||
	    t->runnable_ns < LEAST_PAYMENT_NS || sample->mode == SAMPLE_ELSEWHERE)
		return;
	waiter_set_site(l, t, sample);
	pay(l, t, THREAD_RUNNABLE, from,
	    from + (uint64_t)MAX(t->runnable_ns / SAMPLES_TO_PAY, LEAST_PAYMENT_NS));
}

void waiter_settle(struct ledger *l, struct waiter *t, uint64_t time)
{
	uint64_t unseen = 0;

	if (t->summed) {
		l->summed->settle(l, t, NULL, time);
		return;
	}
	pay_present_wait(l, t, time);
	if (is_traced(l) || t->is_new)
		return;
	/* Of one that has exited since, only its samples say how much it ran. */
	if (!is_blocked(t->state) && time > t->seen_at + t->sampled_ns)
		unseen = time - t->seen_at - t->sampled_ns;
	if (t->switches)
		t->blocked_ns += (int64_t)unseen;
	else
		pay(l, t, THREAD_UNSEEN, time - unseen, time);
	t->runnable_ns += t->blocked_ns;
	t->blocked_ns = 0;
	pay_runnable(l, t, time);
}
