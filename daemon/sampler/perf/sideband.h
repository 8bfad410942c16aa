/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decodes the perf records that tell of forks, execs, mappings and exits. */
#ifndef TALLY_DAEMON_SAMPLER_PERF_SIDEBAND_H
#define TALLY_DAEMON_SAMPLER_PERF_SIDEBAND_H

#include <linux/perf_event.h>

#include "daemon/tasks/tasks.h"

/*
 * exec_flag says that the kernel tells an exec from a change of name.  Returns false if the record
 * is malformed.
 */
bool perf_news_deliver(struct tasks *tasks, const struct perf_event_header *record, bool exec_flag,
		       uint64_t time);

#endif
