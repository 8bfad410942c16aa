/* SPDX-License-Identifier: GPL-2.0-or-later */
/* tallyctl --status: the collector's state and the settings, on standard output. */
#ifndef TALLY_CONTROL_STATUS_H
#define TALLY_CONTROL_STATUS_H

#include "libdb/session/session.h"
#include "libutil/config/config.h"

/* The session need not have been opened with success.  Having no collector is no error. */
int status_print(const struct config *config, const struct session *session, bool json,
		 struct errmsg *err);

#endif
