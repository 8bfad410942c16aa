/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Starting a new session in place of the current one. */
#ifndef TALLY_DAEMON_SETUP_ROTATE_H
#define TALLY_DAEMON_SETUP_ROTATE_H

#include "libdb/session/session.h"

/* session_rotate(), with a warning if what is set aside may have taken weeks to record. */
int rotate_session(struct session *session, struct errmsg *err);

#endif
