/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A profile in pprof's format, in parts that fit a server's limits. */
#ifndef TALLY_REPORT_OUTPUT_PPROF_H
#define TALLY_REPORT_OUTPUT_PPROF_H

#include "report/output/format.h"

/* A part is of one event.  It has no comments, so the same samples give the same bytes. */
struct pprof_part {
	const struct event *event;
	const char *type; /* the name for its time, or for its period if it has no time */
	uint64_t start_ms;

	size_t most_samples;
	size_t enough_bytes; /* before compression; the last sample may go beyond */
	size_t most_labels;  /* of the user's */

	/* Changes a label's key and value, to interned strings, so that the server takes them. */
	void (*fit_label)(const char **key, const char **value);
};

/*
 * Adds a part with the samples from index *next on, and moves that past them.  False if the event
 * has no more.
 */
bool pprof_add_part(struct buf *out, const struct profile *p, const struct view *view,
		    const struct pprof_part *part, size_t *next);

#endif
