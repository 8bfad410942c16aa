/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Accounts for what events that follow a command cannot see.  At the exec of a program that is
 * setuid or setgid, has capabilities or cannot be read, the kernel takes the events away and
 * reports an exit.
 */
#ifndef TALLY_DAEMON_SAMPLER_PERF_UNSEEN_H
#define TALLY_DAEMON_SAMPLER_PERF_UNSEEN_H

#include "daemon/sampler/sampler.h"

struct unseen {
	bool has_said;
	bool has_gaps;		/* sampling has been off, so CPU times cannot be compared */
	uint64_t reaped_before; /* in ticks: a shell may have become tallyctl by exec */
	uint64_t observed_us;	/* by the sampler, since it was opened */
	uint64_t entered_us;	/* as unseen */
};

void unseen_begin(struct unseen *u, const struct sampler *s);

/* Tells a reported exit from such an exec, as long as the process lives. */
void unseen_check_exit(struct unseen *u, struct sampler *s, uint32_t tgid);

/* Once the command has ended, compares the CPU time that it used with what was observed. */
void unseen_compare_times(struct unseen *u, struct sampler *s);

#endif
