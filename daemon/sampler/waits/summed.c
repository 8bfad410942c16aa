/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/waits/summed.h"

#include "daemon/sampler/waits/waiter.h"

#define LEAST_INCREASE_NS 20000 /* a sum that has grown by less is left for the next time */

struct summed {
	uint32_t kernel_tid;
	size_t current;		 /* the last place that it is known to have waited at... */
	uint64_t recorded_until; /* ...and up to when */
	struct place {
		struct wait_site *site;
		uint32_t key; /* as in struct waiter */
		struct wait_sum recorded;
	} places[SUM_PLACES];
};

static void record_increase(const struct wait_common *c, const struct place *place,
			    enum thread_state state, __u64 *recorded, uint64_t sum, uint64_t time)
{
	if ((int64_t)(sum - *recorded) < LEAST_INCREASE_NS)
		return;
	if (place->site)
		sink_wait(c->sampler->sink, place->site, state, time - MIN(sum - *recorded, time),
			  time);
	*recorded = sum;
}

static void record_place(const struct wait_common *c, struct place *place,
			 const struct wait_sum *sum, uint64_t time)
{
	record_increase(c, place, waiter_key_is_disk(c, place->key) ? THREAD_DISK : THREAD_SLEEPING,
			&place->recorded.blocked_ns, sum->blocked_ns, time);
	record_increase(c, place, THREAD_RUNNABLE, &place->recorded.runnable_ns, sum->runnable_ns,
			time);
}

/* Adds the length so far of the last wait, from a glance that came after it began. */
static void add_last_wait(struct wait_sum *sum, const struct wait_clocks *left,
			  const struct glance *g, uint64_t now)
{
	uint64_t ran = g->cpu_ns - left->cpu_ns, delayed = g->delay_ns - left->delay_ns;

	if (g->state >= THREAD_SLEEPING) {
		sum->blocked_ns += now - left->time;
	} else if (ran) {
		sum->runnable_ns += delayed;
		sum->blocked_ns +=
			now - left->time - MIN(ran + delayed + GLANCE_TICK_NS, now - left->time);
	}
}

/* For a thread that has exited, only its samples say how much it ran after the last glance. */
static void add_wait_before_exit(struct wait_sum *sum, const struct wait_clocks *left,
				 const struct waiter *t, uint64_t time)
{
	const struct wait_sum *recorded = &t->summed->places[t->summed->current].recorded;
	uint64_t seen_blocked = recorded->blocked_ns - MIN(sum->blocked_ns, recorded->blocked_ns);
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
		sum->runnable_ns += waited - MIN(seen_blocked, waited);
	else
		sum->blocked_ns += waited;
}

/* A full BPF map evicts the threads that have not switched for longest, so this one still waits. */
static void record_evicted(const struct wait_common *c, struct summed *s, enum thread_state state,
			   uint64_t time)
{
	struct wait_site *site = s->places[s->current].site;

	if (site && state >= THREAD_SLEEPING && time > s->recorded_until)
		sink_wait(c->sampler->sink, site, state, s->recorded_until, time);
	s->recorded_until = MAX(s->recorded_until, time);
}

static void flush(struct wait_common *c, struct waiter *t, const struct glance *g, uint64_t time)
{
	struct summed *s = t->summed;
	struct wait_sums sums;

	if (!unwinder_read_sums(c->unwinder, s->kernel_tid, &sums)) {
		record_evicted(c, s, g ? g->state : t->state, time);
		return;
	}
	s->current = sums.current % SUM_PLACES;
	s->recorded_until = MAX(time, sums.left.time);
	if (g && sums.left.time < time && g->state >= THREAD_SLEEPING &&
	    s->places[s->current].recorded.key == sums.places[s->current].key)
		waiter_note_key(c, s->places[s->current].key, g->state);
	if (g && sums.left.time < time)
		add_last_wait(&sums.places[s->current], &sums.left, g, time);
	else if (sums.left.time < time && time > t->seen_at)
		add_wait_before_exit(&sums.places[s->current], &sums.left, t, time);
	/* Where the keys differ, the record of the new place is still in its ring. */
	for (size_t i = 0; i < SUM_PLACES; i++)
		if (s->places[i].recorded.key == sums.places[i].key)
			record_place(c, &s->places[i], &sums.places[i], time);
}

static void release(const struct wait_common *c, struct summed *s)
{
	unwinder_forget_sums(c->unwinder, s->kernel_tid);
	for (size_t i = 0; i < SUM_PLACES; i++)
		sink_free_site(s->places[i].site);
	free(s);
}

void summed_begin(struct waits *w, struct unwinder *unwinder)
{
	static const struct summed_ops ops = { flush, release };
	struct wait_common *c = waits_common(w);

	waits_set_exact(w, false);
	c->unwinder = unwinder;
	c->summed = &ops;
	unwinder_restart_sums(unwinder);
}

/* Ends the polling of a thread.  Returns how much of its first wait that has recorded already. */
static uint64_t take_over(struct wait_common *c, struct waiter *t, const struct wait_clocks *left)
{
	struct glance g = { .cpu_ns = left->cpu_ns,
			    .delay_ns = left->delay_ns,
			    .has_delay = true,
			    .switches = UINT32_MAX };
	uint64_t time = MAX(left->time, t->seen_at);

	if (time > t->seen_at)
		waiter_take_glance(c, t, &g, time);
	waiter_flush(c, t, time);
	t->summed = calloc(1, sizeof(*t->summed));
	return time - left->time;
}

void summed_note_site(struct waits *w, const struct sample *sample, uint32_t key,
		      const struct wait_notice *notice)
{
	struct waiter *t = waits_find(w, sample->tid);
	struct wait_common *c = waits_common(w);
	uint64_t recorded_ahead;
	struct place *place;

	if (!t || !c->is_exact)
		return;
	recorded_ahead = t->summed ? 0 : take_over(c, t, &notice->left);
	if (!t->summed)
		return;
	t->summed->kernel_tid = notice->tid;
	t->summed->current = notice->index - 1;
	t->summed->recorded_until = notice->left.time + recorded_ahead;
	t->due_at = 0;
	place = &t->summed->places[notice->index - 1];
	record_place(c, place, &notice->before, sample->time);
	sink_free_site(place->site);
	*place = (struct place){ sink_keep_site(c->sampler->sink, sample), key, notice->before };
	place->recorded.blocked_ns += recorded_ahead;
}
