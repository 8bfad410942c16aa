/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The collector as a Unix process: leaving the terminal, signals and the log. */
#ifndef TALLY_DAEMON_HOST_PROCESS_H
#define TALLY_DAEMON_HOST_PROCESS_H

#include "libdb/session/session.h"

/*
 * Forks.  The parent stays until the child calls process_ready() or exits, and then exits with 0
 * or 1, so that a failure to start reaches whoever started us.
 */
int process_detach(struct errmsg *err);

/* Makes messages go to the session's log from now on.  Starts it anew when it has grown large. */
void process_log_to(const struct session *session);

/* Reports a good start: to the parent after process_detach(), and on fd unless that is -1. */
void process_ready(int fd);

/* Returns a descriptor that turns readable when a signal asks us to end, or -errno. */
int process_catch_signals(void);

/* Likewise for a change in a child or a traced thread.  The caller empties it. */
int process_catch_children(void);

#endif
