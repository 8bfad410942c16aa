/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --verify: checks every block of a session, its totals, and the files kept for it. */
#ifndef TALLY_REPORT_COMMANDS_VERIFY_H
#define TALLY_REPORT_COMMANDS_VERIFY_H

#include "report/model/select/spec.h"

/*
 * Checks the sessions that the specification names, or else all, in each of its archives or in the
 * session directory.  Fails if any is damaged.
 */
int verify_sessions(FILE *out, const struct spec *spec, const char *session_dir,
		    struct errmsg *err);

#endif
