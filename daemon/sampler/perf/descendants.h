/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Picks a command's samples from those of whole CPUs.
 *
 * An event that follows a task starts its period anew in each child, so a process that lives for
 * less than one is never sampled.  Where we may, we sample the CPUs instead.  The sideband still
 * follows the command, so the threads that we know of are its own.
 */
#ifndef TALLY_DAEMON_SAMPLER_PERF_DESCENDANTS_H
#define TALLY_DAEMON_SAMPLER_PERF_DESCENDANTS_H
#include "daemon/sampler/sampler.h"

#define DESCENDANTS_UNTRACKED 64

struct perf_descendants {
	const struct target *target;
	bool has_setuid_child; /* one of its processes runs on without sideband */
	uint32_t
		untracked[DESCENDANTS_UNTRACKED]; /* processes that /proc has shown not to belong */
};

bool perf_descendants_has(struct perf_descendants *descendants, struct sink *sink,
			  const struct sample *sample);

#endif
