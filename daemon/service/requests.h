/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Carries out what clients ask of the collector. */
#ifndef TALLY_DAEMON_SERVICE_REQUESTS_H
#define TALLY_DAEMON_SERVICE_REQUESTS_H

#include "daemon/service/state.h"

/* Answers those that wait.  One that asks for the end is left as the last client. */
void requests_answer(struct state *s);

/* Stops sampling, and flushes. */
int requests_stop(struct state *s, struct errmsg *err);

/* The message has the error in its note, if the result is one. */
void requests_reply(struct state *s, int client, struct control_message *message, int result);

#endif
