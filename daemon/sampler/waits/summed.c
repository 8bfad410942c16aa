/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/waits/summed.h"

#include "daemon/sampler/waits/waiter.h"
#include "libutil/os/clock.h"

#define LEAST_PAYMENT_NS 20000
#define TICK_NS (10 * NS_PER_MS) /* by which a running thread's CPU time may be behind */

struct summed {
	uint32_t kernel_tid;
	size_t current;	     /* the last place that it is known to have waited at... */
	uint64_t paid_until; /* ...and up to when */
	struct place {
		struct wait_site *site;
		uint32_t key; /* as in struct waiter */
		struct wait_sum paid;
	} places[SUM_PLACES];
};

static void pay_up_to(const struct ledger *l, const struct place *place, enum thread_state state,
		      __u64 *paid, uint64_t sum, uint64_t time)
{
	if ((int64_t)(sum - *paid) < LEAST_PAYMENT_NS)
		return;
	if (place->site)
		sink_wait(l->sampler->sink, place->site, state, time - MIN(sum - *paid, time),
			  time);
	*paid = sum;
}

static void pay(const struct ledger *l, struct place *place, const struct wait_sum *sum,
		uint64_t time)
{
	pay_up_to(l, place, ledger_is_disk(l, place->key) ? THREAD_DISK : THREAD_SLEEPING,
		  &place->paid.blocked_ns, sum->blocked_ns, time);
	pay_up_to(l, place, THREAD_RUNNABLE, &place->paid.runnable_ns, sum->runnable_ns, time);
}

/* What the last wait has come to, by a glance that came after it began. */
static void add_last_wait(struct wait_sum *sum, const struct wait_clocks *left,
			  const struct glance *g, uint64_t now)
{
	uint64_t ran = g->cpu_ns - left->cpu_ns, delayed = g->delay_ns - left->delay_ns;

	if (g->state >= THREAD_SLEEPING) {
		sum->blocked_ns += now - left->time;
	} else if (ran) {
		sum->runnable_ns += delayed;
		sum->blocked_ns +=
			now - left->time - MIN(ran + delayed + TICK_NS, now - left->time);
	}
}

/* For a thread that has exited, only its samples say how much it ran after the last glance. */
static void add_wait_before_exit(struct wait_sum *sum, const struct wait_clocks *left,
				 const struct waiter *t, uint64_t time)
{
	bool was_seen = t->seen_at > left->time;
	bool was_running = was_seen && t->state == THREAD_RUNNING;
	uint64_t delayed = was_seen ? t->delay_ns - left->delay_ns : 0;
	uint64_t ran = t->sampled_ns + (was_seen ? t->cpu_ns - left->cpu_ns : 0);
	uint64_t waited;

	if (was_running && t->cpu_ns > left->cpu_ns)
		time = t->seen_at + t->sampled_ns;
	waited = time - left->time - MIN(ran + delayed, time - left->time);
	sum->runnable_ns += delayed;
	if (was_running && t->cpu_ns == left->cpu_ns)
		sum->runnable_ns += waited;
	else
		sum->blocked_ns += waited;
}

/* A full table drops the threads that have not switched for longest, so this one has not moved. */
static void pay_forgotten(const struct ledger *l, struct summed *s, enum thread_state state,
			  uint64_t time)
{
	struct wait_site *site = s->places[s->current].site;

	if (site && state >= THREAD_SLEEPING && time > s->paid_until)
		sink_wait(l->sampler->sink, site, state, s->paid_until, time);
	s->paid_until = MAX(s->paid_until, time);
}

static void settle(struct ledger *l, struct waiter *t, const struct glance *g, uint64_t time)
{
	struct summed *s = t->summed;
	struct wait_sums sums;

	if (!unwinder_read_sums(l->unwinder, s->kernel_tid, &sums)) {
		pay_forgotten(l, s, g ? g->state : t->state, time);
		return;
	}
	s->current = sums.current % SUM_PLACES;
	s->paid_until = MAX(time, sums.left.time);
	if (g && sums.left.time < time && g->state >= THREAD_SLEEPING &&
	    s->places[s->current].paid.key == sums.places[s->current].key)
		ledger_learn(l, s->places[s->current].key, g->state);
	if (g && sums.left.time < time)
		add_last_wait(&sums.places[s->current], &sums.left, g, time);
	else if (sums.left.time < time && time > t->seen_at)
		add_wait_before_exit(&sums.places[s->current], &sums.left, t, time);
	/* Where the keys differ, the record of the new place is still in its ring. */
	for (size_t i = 0; i < SUM_PLACES; i++)
		if (s->places[i].paid.key == sums.places[i].key)
			pay(l, &s->places[i], &sums.places[i], time);
}

static void release(const struct ledger *l, struct summed *s)
{
	unwinder_forget_sums(l->unwinder, s->kernel_tid);
	for (size_t i = 0; i < SUM_PLACES; i++)
		sink_free_site(s->places[i].site);
	free(s);
}

void summed_begin(struct waits *w, struct unwinder *unwinder)
{
	static const struct summed_ops ops = { settle, release };
	struct ledger *l = waits_ledger(w);

	waits_set_exact(w, false);
	l->unwinder = unwinder;
	l->summed = &ops;
	unwinder_restart_sums(unwinder);
}

/* Closes the account that glances have kept.  Returns what those have paid of the first wait. */
static uint64_t take_over(struct ledger *l, struct waiter *t, const struct wait_clocks *left)
{
	struct glance g = { .cpu_ns = left->cpu_ns,
			    .delay_ns = left->delay_ns,
			    .has_delay = true,
			    .switches = UINT32_MAX };
	uint64_t time = MAX(left->time, t->seen_at);

	if (time > t->seen_at)
		waiter_take_glance(l, t, &g, time);
	waiter_settle(l, t, time);
	t->summed = calloc(1, sizeof(*t->summed));
	return time - left->time;
}

void summed_note_site(struct waits *w, const struct sample *sample, uint32_t key,
		      const struct wait_notice *notice)
{
	struct waiter *t = waits_find(w, sample->tid);
	struct ledger *l = waits_ledger(w);
	uint64_t paid_ahead;
	struct place *place;

	if (!t || !l->is_exact)
		return;
	paid_ahead = t->summed ? 0 : take_over(l, t, &notice->left);
	if (!t->summed)
		return;
	t->summed->kernel_tid = notice->tid;
	t->summed->current = notice->index - 1;
	t->summed->paid_until = notice->left.time + paid_ahead;
	t->due_at = 0;
	place = &t->summed->places[notice->index - 1];
	pay(l, place, &notice->before, sample->time);
	sink_free_site(place->site);
	*place = (struct place){ sink_keep_site(l->sampler->sink, sample), key, notice->before };
	place->paid.blocked_ns += paid_ahead;
}
