/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names of events, and what they mean to perf_events. */
#ifndef TALLY_DAEMON_SAMPLER_EVENTS_H
#define TALLY_DAEMON_SAMPLER_EVENTS_H

#include "daemon/sampler/perf/open.h"
#include "libutil/config/eventspec.h"

/* Tries tracepoints, the generic names, OProfile's, rNNN and then libpfm4's.  Opens no event. */
int events_look_up(const struct eventspec *spec, struct event_code *code, struct errmsg *err);

/* A raw or libpfm4 event, for one PMU of a hybrid processor.  False if that has none such. */
bool events_look_up_for(const struct eventspec *spec, uint32_t pmu_type, struct event_code *code);

/* Whether two names are generic or OProfile's names for one event. */
bool events_are_same(const char *name, const char *other);

static inline bool events_needs_counter(uint32_t type)
{
	return type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT;
}

bool events_is_in_kernel(const struct event_code *code); /* and never in user code */
bool events_is_clock(const struct event_code *code);
bool events_is_cycles(const struct event_code *code);

/* Whether this process could count the event here. */
bool events_available(const struct event_code *code);

#define EVENTS_TIMER_LINE "Using timer interrupt."
/* Those that can be sampled here. */
void events_for_each(void (*each)(void *context, const struct event_listing *), void *context);
void events_list(FILE *out);

#endif
