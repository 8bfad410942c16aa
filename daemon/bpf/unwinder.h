/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Unwinding in the kernel, as the perf sampler sees it.  A BPF program on each event writes a
 * record of its own to the event's ring, in place of a sample with a copy of the stack.
 */
#ifndef TALLY_DAEMON_BPF_UNWINDER_H
#define TALLY_DAEMON_BPF_UNWINDER_H

#include "daemon/bpf/sums.h"
#include "daemon/unwind/arch.h"

struct unwinder;

/* Every call below stands under this or BPF_IS_BUILT, so that a build without BPF needs none. */
#define UNWINDER_IS_OPEN(u) (BPF_IS_BUILT && (u))

struct unwinder_options {
	size_t depth, cpu_limit, cpu_count;
	bool is_system, with_switches;
};

/*
 * -ENOTSUP, with the cause and no remedy, where this build, this kernel or our rights rule it out.
 */
int unwinder_open(struct unwinder **u, const struct unwinder_options *options, struct errmsg *err);

/* Before the first sample.  Copies of stacks leave some of each ring to the other records. */
void unwinder_set_ring_size(struct unwinder *u, size_t size);

/* These return 0 or -errno.  "output" is an event of the kind PERF_COUNT_SW_BPF_OUTPUT. */
int unwinder_attach(const struct unwinder *u, int event, bool of_switches);
int unwinder_set_output(const struct unwinder *u, unsigned cpu, int output, bool of_switches);

/* Takes the words after a sample's time.  The result points into them. */
const struct callers *unwinder_read(struct unwinder *u, unsigned cpu, const uint64_t *words,
				    size_t count);

/*
 * For after each drain.  Gives the stacks since the last call that needed no copy, and those that
 * did.
 */
void unwinder_end_drain(struct unwinder *u, uint64_t *walked, uint64_t *copied);

/* Whether it has found the kernel's clocks.  Waits are added up only once the second is called. */
bool unwinder_can_sum(const struct unwinder *u);
void unwinder_restart_sums(struct unwinder *u);

/* Of the record that was read last; or NULL. */
const struct wait_notice *unwinder_notice(const struct unwinder *u);
bool unwinder_read_sums(const struct unwinder *u, uint32_t tid, struct wait_sums *out);
void unwinder_forget_sums(const struct unwinder *u, uint32_t tid);

/* Since the last call. */
uint32_t unwinder_count_switches(struct unwinder *u);

void unwinder_close(struct unwinder *u);

#endif
