/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Turns some windows into requests, in a child process.  A report keeps its names and images until
 * it exits, so one that followed a collector for weeks would otherwise grow without bound.
 */
#ifndef TALLY_REPORT_COMMANDS_PUSH_WORKER_H
#define TALLY_REPORT_COMMANDS_PUSH_WORKER_H

#include "report/model/select/query.h"
#include "report/output/format.h"

/* Set the first two fields, and zero the rest. */
struct worker {
	struct query *query;
	const struct view *view;
	struct intern_set logged; /* the warnings so far, so that none is repeated */
};

/*
 * Fills an empty buffer as pyroscope_encode() does, for the windows that end after one time and up
 * to the stamp's end.  -ENODATA says that nothing there is selected, and why; -ESTALE, that the
 * session no longer has those windows.
 */
int worker_encode(struct worker *w, uint64_t after_ms, const struct db_stamp *stamp,
		  struct buf *requests, struct errmsg *err);
void worker_free(struct worker *w);

#endif
