/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The fields of a recorded sample, whose layout its event's sample_type decides. */
#ifndef TALLY_DAEMON_IMPORT_DECODE_H
#define TALLY_DAEMON_IMPORT_DECODE_H

#include "daemon/import/header.h"

/* The lists point into the record, and are empty where it has none. */
struct decoded_sample {
	const struct header_event *event;
	uint64_t address, time, period;
	uint32_t tgid, tid, cpu; /* UINT32_MAX where they were not recorded */

	struct fields readings; /* of counters; see decode_next_count() */
	struct fields chain;
	uint64_t abi; /* of the user registers */
	struct fields registers, memory;

	bool is_counted;
};

/* False if it is malformed, or of no event that the header has. */
bool decode_sample(const struct header *h, const struct perf_record *record,
		   struct decoded_sample *out);

/*
 * Gives the events that a sample counts for, one at a time, with how far each has advanced.  That
 * is its own event alone, unless it leads a group whose counters it has read.  Those are updated.
 */
bool decode_next_count(struct header *h, struct decoded_sample *s, size_t *event, uint64_t *period);

/* The time of any record, or 0 if it has none.  Times from 2^62 ns on count as none. */
uint64_t decode_time(const struct header *h, const struct perf_record *record);

#endif
