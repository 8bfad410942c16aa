/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decides which perf events to open for the settings, and describes them in the run. */
#ifndef TALLY_DAEMON_SAMPLER_PERF_PLAN_H
#define TALLY_DAEMON_SAMPLER_PERF_PLAN_H

#include "daemon/sampler/perf/callers.h"
#include "daemon/sampler/perf/open.h"
#include "daemon/sampler/sampler.h"

struct perf_plan {
	const struct db_run *run;
	struct perf_features features;
	bool is_hybrid;		    /* see pmus.h */
	const char *cycles_trouble; /* why the cycle counter cannot be relied on, or NULL */
	bool fell_back;		    /* to the CPU clock, for that reason */
	bool by_cpu;	   /* a command is sampled as part of whole CPUs; see descendants.h */
	bool has_switches; /* one more event, after those of the run, reports context switches */
	bool sums_waits;   /* ...to a BPF program, which adds up the waits */
	struct perf_callers callers;		      /* if stacks are recorded */
	struct perf_event_attr sideband;	      /* forks, execs, mappings and exits */
	struct perf_event_attr events[EVENTSPEC_MAX]; /* one for each of the run's */
};

int perf_plan_make(struct perf_plan *plan, struct sampler *s, struct errmsg *err);

/* An event as one CPU takes it.  False if that kind of core has no such event. */
bool perf_plan_fit(const struct perf_plan *plan, size_t event, unsigned cpu,
		   struct perf_event_attr *attr);

/* Sets has_switches, if waits are wanted and that is allowed. */
void perf_plan_add_switches(struct perf_plan *plan, const struct sampler *s);

/* Has the kernel walk the stacks, if that is wanted and can be done, and says why or why not. */
int perf_plan_choose_unwinder(struct perf_plan *plan, struct sampler *s, struct errmsg *err);

/* Sets by_cpu, if that is of use and allowed. */
void perf_plan_widen(struct perf_plan *plan, const struct sampler *s);

/* Opens and closes each event of a plan, once. */
int perf_plan_check(const struct sampler *s, struct errmsg *err);

/* Says where the plan falls short of what was asked.  For when its events have been opened. */
void perf_plan_announce(const struct perf_plan *plan);

/* Explains the -errno of perf_open().  event is NULL for the sideband. */
int perf_plan_explain(const struct sampler *s, const char *event, int error, struct errmsg *err);

#endif
