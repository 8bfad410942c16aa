/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A recording of perf's: a file, a pipe, or the folder that "perf record --threads" makes.
 *
 * It is read twice.  The first pass completes the header and counts the samples, so that a file
 * which is of no use is refused before any session is touched.  The second gives the records in
 * order of time.
 */
#ifndef TALLY_DAEMON_IMPORT_RECORDING_H
#define TALLY_DAEMON_IMPORT_RECORDING_H

#include "daemon/import/decode.h"

#define RECORDING_MAX_FILES 1024

struct recording {
	const char *name; /* for messages */
	struct header header;
	struct stream *streams;
	size_t stream_count;

	/* From the first pass. */
	struct event_total {
		uint64_t samples, periods;
	} * totals;		    /* for each of the header's events */
	uint64_t first_ns, last_ns; /* of the samples */
	uint32_t cpu_limit;	    /* above each CPU that they name */
	uint64_t end_wall_ms;	    /* the best guess at when the last was taken */
	bool is_local;		    /* it was made under this machine's name and kernel */
	struct errmsg damage;	    /* why the records end early, or "" */
};

/*
 * Fills a zeroed recording from a path, or from standard input for "-".  What cannot be read twice
 * is copied to a nameless file in "spool_dir".  recording_close() is needed whatever the result.
 */
int recording_open(struct recording *r, const char *path, int spool_dir, struct errmsg *err);
void recording_close(struct recording *r);

/* The time is 0 for a record that has none, such as those that perf makes up from /proc. */
typedef int recording_taker(void *context, struct perf_record *record, uint64_t time,
			    struct errmsg *err);

/* Passes on each of the kernel's records, up to any damage.  Stops at the first error. */
int recording_replay(struct recording *r, recording_taker *take, void *context, struct errmsg *err);

#endif
