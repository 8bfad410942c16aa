/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Keeps the session directory under --max-size, and writes to flash within bounds.
 *
 * The current session is allowed what saved sessions, kept files and the log leave, but a quarter
 * at least.  As it nears that, it is brought down to half by the mildest step that will do: first
 * old windows are merged, into their flushes and beyond, which loses only when within them a sample
 * was taken; then old stacks go, then which exited thread had the samples, and last all but the
 * number of the oldest samples.
 */
#ifndef TALLY_DAEMON_SERVICE_RETENTION_H
#define TALLY_DAEMON_SERVICE_RETENTION_H

#include "daemon/collect/store.h"
#include "daemon/tasks/tasks.h"

/* A zeroed retention is ready. */
struct retention {
	size_t step;	       /* the one that last made room */
	uint64_t journal_left; /* the journal's length after that */
	unsigned rests;	       /* flushes for which a failure is not tried again */
	uint64_t flushes;
	uint64_t saved; /* the room that saved sessions take, as of a recent flush */
};

/* The wait for the next flush on flash: 5 to 60 minutes, the longer the more the last wrote. */
uint64_t retention_flash_interval_ms(const struct store *store);

/* After a flush.  Returns 1 if it made room, 0 if there was no need, or an error. */
int retention_enforce(struct retention *b, struct store *store, const struct tasks *tasks,
		      struct db_pause pause, struct errmsg *err);

#endif
