/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Divides the time of a batch into windows, by the times of its samples.  Those come in no strict
 * order, so any window may become the current one again.  The statistics that accrue while it is
 * current are its own.  Times are on the samples' clock.
 */
#ifndef TALLY_DAEMON_COLLECT_GRAIN_H
#define TALLY_DAEMON_COLLECT_GRAIN_H

#include "libdb/format/record.h"

/* Zeroed, it makes one window of all the batch. */
struct grain {
	uint64_t ns;	    /* of the windows yet to come; it may change at any time */
	uint64_t origin_ns; /* from which they are counted off */
	uint64_t began_ns;
	size_t most; /* the last of this many takes all the rest */

	struct db_window *windows;
	uint64_t *ends_ns;
	size_t count, current;
	uint64_t from_ns, length_ns; /* of the current one */
	struct stats assigned;	     /* what the windows have been given so far */
};

/* Makes current the window that has this time.  "total" is the batch's statistics. */
void grain_enter(struct grain *g, const struct stats *total, uint64_t time);

/*
 * Completes the windows from the one that stands for all of the batch, which ended at "now".  Until
 * then, g->count may be 0.
 */
void grain_end(struct grain *g, const struct db_window *whole, uint64_t now);

/* Forgets the windows, and begins anew with the same settings. */
void grain_restart(struct grain *g, uint64_t now);

#endif
