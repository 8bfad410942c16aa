/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/service/state.h"

#include "daemon/sampler/waits/waits.h"
#include "libutil/os/clock.h"

#define PAUSE_DRAIN_MS 10
#define CALL_READS_PER_CPU 4096

void state_drain(struct state *s, bool all)
{
	s->sampler.ops->drain(&s->sampler, all);
	waits_poll(s->sampler.waits, all);
	s->drained_ms = clock_ms();
}

static void between_writes(void *context)
{
	struct state *s = context;

	if (clock_ms() - s->drained_ms >= PAUSE_DRAIN_MS)
		state_drain(s, false);
	server_beat(&s->server);
}

struct db_pause state_pause(struct state *s)
{
	return (struct db_pause){ between_writes, s };
}

/* Bounded by what the kernel's buffers can hold, as calls may come faster than we read them. */
void state_collect_calls(struct state *s)
{
	for (size_t i = 0; i < CALL_READS_PER_CPU * s->run.cpu_count && counter_drain(&s->counter);
	     i++)
		between_writes(s);
	counter_collect(&s->counter, &s->collector.store.live.calls);
}

int state_set_sampling(struct state *s, bool on, struct errmsg *err)
{
	int result = on == s->sampling ? 0 : s->sampler.ops->enable(&s->sampler, on, err);

	if (result < 0 || on == s->sampling)
		return result;
	s->sampling = on;
	if (!on)
		s->sampler.ops->drain(&s->sampler, false);
	waits_enable(s->sampler.waits, on);
	if (on)
		state_collect_calls(s);
	return counter_enable(&s->counter, on, err);
}
