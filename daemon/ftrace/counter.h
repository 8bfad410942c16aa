/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Exact counts of calls in the kernel.  The function profiler keeps totals for each function, of
 * which we store what is new; callers come from the function tracer, one event for each call.
 */
#ifndef TALLY_DAEMON_FTRACE_COUNTER_H
#define TALLY_DAEMON_FTRACE_COUNTER_H

#include "daemon/ftrace/tracefs.h"
#include "libutil/config/settings.h"

struct counter {
	struct tracefs tracefs;
	bool started; /* so that the kernel's totals are ours */
	bool on, by_caller;
	int pipe;		 /* trace_pipe, if by_caller */
	struct htable functions; /* by the name that the profiler shows */
	struct htable pairs;	 /* of a function and its caller, since the last collection */
	uint64_t dropped;	 /* by the kernel, as of the last collection */
	uint64_t no_room;	 /* calls since then for which we had no room */
	size_t filled;		 /* bytes of an unfinished line in "text" */
	char *text;		 /* from the trace; NULL unless calls are counted */
};

/* Leaves the counter zeroed unless the settings ask for one; the others then do nothing. */
int counter_open(struct counter *c, const struct settings *settings, struct errmsg *err);
void counter_close(struct counter *c);

/* Switching on zeroes the kernel's totals, so collect before that. */
int counter_enable(struct counter *c, bool on, struct errmsg *err);

/* Takes in some of the events that are waiting.  True if there may be more. */
bool counter_drain(struct counter *c);

/* Adds records for all calls since the last time, as far as they have been drained. */
void counter_collect(struct counter *c, struct buf *out);

#endif
