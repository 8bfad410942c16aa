/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What can be seen of a thread without disturbing it. */
#ifndef TALLY_DAEMON_SAMPLER_WAITS_GLANCE_H
#define TALLY_DAEMON_SAMPLER_WAITS_GLANCE_H

#include "daemon/collect/sink.h"

#define GLANCE_TICK_NS 10000000 /* by which a reading of a thread's CPU time may be behind */

struct glance {
	enum thread_state state; /* never THREAD_RUNNABLE, which looks like THREAD_RUNNING */
	uint32_t cpu, switches;
	uint32_t stops; /* by our own tracer, which the kernel counts among its sleeps */
	uint64_t cpu_ns;
	uint64_t delay_ns;	    /* spent runnable, until it last got a CPU */
	bool has_delay, is_coarse;  /* the second, if cpu_ns is in ticks */
	bool is_held;		    /* by a tracer */
	struct registers registers; /* of a blocked thread; "arch" is NULL if there are none */
};

/* False if it has exited.  Gives no registers. */
bool glance_in_proc(uint32_t tid, struct glance *out);

/* Adds those that /proc has of a blocked thread: its stack pointer and its address. */
void glance_add_registers(uint32_t tid, struct glance *g);

#endif
