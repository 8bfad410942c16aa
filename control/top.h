/* SPDX-License-Identifier: GPL-2.0-or-later */
/* tallyctl --top: the hot images and functions every two seconds, as plain text for a board. */
#ifndef TALLY_CONTROL_TOP_H
#define TALLY_CONTROL_TOP_H

#include "libdb/session/session.h"

/* Until the collector ends, or for as long as given unless that is 0. */
int top_show(const char *session_dir, uint64_t duration_ms, struct errmsg *err);

#endif
