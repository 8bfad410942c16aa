/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A session's windows, and a coarser division of the same time.
 *
 * Windows merge only with neighbours that were recorded in the same way, so that no report loses
 * the difference between two rates, two filters or two releases of firmware.
 */
#ifndef TALLY_LIBDB_COMPACT_HISTORY_H
#define TALLY_LIBDB_COMPACT_HISTORY_H

#include "libdb/format/timeline.h"

/* With this, a window may be as wide as it likes. */
#define HISTORY_ANY_WIDTH 63

/* A flag of a window, which is never stored: it may not merge with the next. */
#define HISTORY_EDGE (1U << 31)

struct coarseness {
	int width;	/* a window may be 2 to this power times as wide as it is old, in windows */
	uint32_t drops; /* DB_WINDOW_REDUCED flags for all windows but... */
	unsigned spared; /* ...this many eighths of them, the newest */
	unsigned fine; /* how many of the newest may stay finer than their flushes; 0 with drops */
};

struct history {
	struct buf journal; /* the payloads, each as a type and a blob */
	bool damaged;
	uint32_t flags; /* of any of its windows */

	struct history_run *runs;
	size_t run_count;
	struct db_span *old;
	struct cursor *payloads; /* of the old ones */
	size_t old_count;

	struct db_span *windows; /* as planned */
	size_t count;
};

/* Give a zeroed history each block of the journal, then finish it.  False if memory runs out. */
void history_add(struct history *h, int type, struct cursor payload);
bool history_finish(struct history *h);

/* Replaces the planned windows. */
void history_plan(struct history *h, const struct coarseness *coarseness);

/* Adds the blocks of a journal with the planned windows. */
void history_encode(const struct history *h, struct buf *out);

void history_free(struct history *h);

#endif
