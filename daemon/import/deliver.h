/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Hands the records of a recording to the collector, as a sampler would. */
#ifndef TALLY_DAEMON_IMPORT_DELIVER_H
#define TALLY_DAEMON_IMPORT_DELIVER_H

#include "daemon/collect/collector.h"
#include "daemon/import/files.h"
#include "daemon/import/kernel.h"
#include "daemon/import/run.h"
#include "daemon/import/stacks.h"

struct deliverer {
	struct collector *collector;
	struct recording *recording;
	const struct recorded_run *run;
	struct files files;
	struct recorded_kernel kernel;
	struct recorded_stack stack;
	uint64_t overflowed;  /* as the kernel reported it on the way */
	uint64_t lost_in_all; /* as perf asked the kernel at the end, which includes that */
};

/* For a zeroed one.  It has to be freed before the collector. */
void deliverer_init(struct deliverer *d, struct collector *collector, struct recording *recording,
		    const struct recorded_run *run);
void deliverer_free(struct deliverer *d);

/* "now" stands in for a time of 0.  False if memory runs out. */
bool deliverer_take(struct deliverer *d, struct perf_record *record, uint64_t time, uint64_t now);

/* After the last record: accounts for the remaining losses, and keeps what reports will need. */
void deliverer_finish(struct deliverer *d, const struct session *session);

#endif
