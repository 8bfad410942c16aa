/* SPDX-License-Identifier: GPL-2.0-or-later */
/* When the collector writes what it has counted, and what goes with that. */
#ifndef TALLY_DAEMON_SERVICE_FLUSH_H
#define TALLY_DAEMON_SERVICE_FLUSH_H

#include "daemon/service/state.h"

/* Chooses the interval, once the store is open. */
void flush_begin(struct state *s, const struct settings *settings, bool on_flash);

/* Keeps the grain of time in step with the age of the run. */
void flush_choose_grain(struct state *s);

/* On success, all that was sampled before the call is on disk. */
int flush_now(struct state *s, struct errmsg *err);

/* The flush of an interval, unless there is next to nothing to write.  Troubles go to the log. */
void flush_in_turn(struct state *s);

/* Keeps to --max-size.  It is no part of a flush, so that whoever asked for that need not wait. */
void flush_enforce_retention(struct state *s);

/* Makes the session directory again if it has been removed. */
int flush_keep_session(struct state *s, struct errmsg *err);

/* For a request that names the session directory by a new path: goes on there. */
int flush_follow_session(struct state *s, struct errmsg *err);

#endif
