/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How a tool reaches the collector of a session. */
#ifndef TALLY_LIBDB_SESSION_CLIENT_H
#define TALLY_LIBDB_SESSION_CLIENT_H

#include "libdb/session/session.h"
#include "libutil/ipc/control.h"

struct client_answer {
	pid_t pid; /* of the collector */
	struct control_message reply;
	int fd; /* after CONTROL_WATCH */
};

/*
 * Has the session's collector carry out a request, waiting for as long as it shows signs of life.
 * Returns 1 when that is done, 0 if there is no collector, or an error.  The session need not have
 * been opened with success.  name is for CONTROL_SAVE.
 */
int client_request(const struct session *session, enum control_op op, const char *name,
		   struct client_answer *answer, struct errmsg *err);

/* A connection on which the collector passes on its samples, as live.h has it; or an error. */
int client_watch(const char *session_dir, struct errmsg *err);

#endif
