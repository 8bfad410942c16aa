/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decodes the perf records that tell of forks, execs, mappings and exits. */
#ifndef TALLY_DAEMON_SAMPLER_PERF_SIDEBAND_H
#define TALLY_DAEMON_SAMPLER_PERF_SIDEBAND_H

#include <linux/perf_event.h>

#include "daemon/collect/sink.h"

/*
 * Fills in all but the time.  exec_flag says that the kernel tells an exec from a change of name.
 * Returns 1; 0 for a record of another type; or -1 if it is malformed.
 */
int perf_sideband_decode(const struct perf_event_header *record, bool exec_flag,
			 struct sideband *out);

/* The same for a record of any machine, given its header in our byte order and the rest in its. */
int perf_sideband_read(const struct perf_event_header *record, struct cursor in, bool big_endian,
		       bool exec_flag, struct sideband *out);

#endif
