/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * When a session's windows were.  Their order is that of their flushes, but a board may boot in
 * 1970 and have its clock set later, or set wrongly; so the recorded times are made to agree with
 * it.
 */
#ifndef TALLY_LIBDB_FORMAT_TIMELINE_H
#define TALLY_LIBDB_FORMAT_TIMELINE_H

#include "libdb/format/record.h"

/* A clock that shows a time before this has not been set. */
#define DB_PLAUSIBLE_MS UINT64_C(1000000000000)

/* Windows end at whole steps from the start of their run, give or take the rounding of clocks. */
#define DB_WINDOW_SLACK_MS 4

struct db_span {
	struct db_stamp stamp;
	uint64_t uptime_ms;
	uint32_t boot;	/* a hash of its id */
	uint32_t flags; /* of the window */
	uint32_t run;	/* for the caller */
};

struct db_span db_span_of(const struct db_window *window, const char *boot_id, uint32_t run);

/*
 * Where a clock was later set, or stepped back, earlier times of that boot follow from the uptime.
 * What would then still end before the window before it is put just after that, and is marked as
 * DB_WINDOW_GUESSED.
 */
void db_spans_repair(struct db_span *spans, size_t count);

/* The index of the one that has this flush, or "count". */
size_t db_spans_find(const struct db_span *spans, size_t count, uint64_t flush);

#endif
