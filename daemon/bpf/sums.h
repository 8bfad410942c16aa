/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The waits of one thread, as the BPF program adds them up.  It runs only when the thread leaves a
 * CPU.  The time since it last did, less the CPU time that it has used, was spent at the last
 * place; and the scheduler's own sum says how much of that it was runnable.
 */
#ifndef TALLY_DAEMON_BPF_SUMS_H
#define TALLY_DAEMON_BPF_SUMS_H

#include <linux/types.h>

#define SUM_PLACES 16

/* The sums only grow, even when the entry is given to another place. */
struct wait_sum {
	__u64 key; /* a hash of the stack; 0 if that is to be sent again in any case */
	__u64 blocked_ns, runnable_ns;
};

/* As of the last time that the thread left a CPU. */
struct wait_clocks {
	__u64 time, cpu_ns, delay_ns;
};

struct wait_sums {
	struct wait_clocks left;
	__u64 task; /* its address: a thread that calls exec takes over the number of the first */
	__u32 current, next; /* indexes: of the place where it did, and of the next to be reused */
	struct wait_sum places[SUM_PLACES];
};

/* A stack is sent only when it takes an entry, and then with this. */
struct wait_notice {
	struct wait_clocks left;
	struct wait_sum before; /* but with the new key */
	__u32 index;		/* plus 1; 0 if waits are not added up */
	__u32 tid;		/* as the kernel itself knows it */
};

#endif
