/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Tells waits.h of each context switch, for as long as that costs little.  A switch has a stack to
 * be copied and unwound, so when they come fast the event is turned off for a while, and the
 * threads are polled instead.
 */
#ifndef TALLY_DAEMON_SAMPLER_PERF_SWITCHES_H
#define TALLY_DAEMON_SAMPLER_PERF_SWITCHES_H

#include "daemon/sampler/perf/rings.h"

struct perf_switches {
	struct perf_callers chains; /* for reading samples, where no stacks are recorded */
	uint64_t paid_until;	    /* each switch takes its share of time from a budget */
	uint64_t resumed_at, rests_until, rest_ns;
	bool is_overrun;
};

void perf_switches_take(struct perf_switches *p, struct sampler *s, struct perf_stream *stream,
			const struct perf_ring *ring, const struct perf_event_header *record);

/* Tells waits.h whether switches are reported, after the events have been turned on. */
void perf_switches_announce(struct sampler *s, struct perf_rings *rings);

/* After each drain while sampling is on: turns the event off or on again. */
void perf_switches_pace(struct perf_switches *p, struct sampler *s, struct perf_rings *rings);

#endif
