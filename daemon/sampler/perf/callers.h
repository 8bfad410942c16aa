/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a perf sample carries of its stack, and how that is asked for. */
#ifndef TALLY_DAEMON_SAMPLER_PERF_CALLERS_H
#define TALLY_DAEMON_SAMPLER_PERF_CALLERS_H

#include <linux/perf_event.h>

#include "daemon/bpf/unwinder.h"

struct perf_callers {
	struct unwinder
		*unwinder; /* NULL unless the kernel walks them; the rest is for when it does not */
	const struct arch *arch; /* NULL if we cannot unwind user stacks here */
	uint32_t memory_size;	 /* to be copied of each user stack */
	uint32_t max_chain;	 /* the kernel gives no more addresses than this */

	struct callers callers; /* of the last record read */
	struct registers registers;
	uint64_t user_address; /* where it left user code; 0 if the kernel did not say */
};

void perf_callers_init(struct perf_callers *p, bool by_frame_pointers);
void perf_callers_ask(const struct perf_callers *p, struct perf_event_attr *attr);

/* Takes the words after a sample's time.  The result points into them. */
const struct callers *perf_callers_read(struct perf_callers *p, unsigned cpu, const uint64_t *words,
					size_t count);

#endif
