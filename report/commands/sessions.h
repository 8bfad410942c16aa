/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --list-sessions: what each session's journal says of it, oldest first. */
#ifndef TALLY_REPORT_COMMANDS_SESSIONS_H
#define TALLY_REPORT_COMMANDS_SESSIONS_H

#include "report/output/format.h"

/* As the format's records if it has any, and otherwise as text. */
int sessions_list(FILE *out, const char *session_dir, const struct format *format,
		  struct errmsg *err);

#endif
