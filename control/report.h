/* SPDX-License-Identifier: GPL-2.0-or-later */
/* tallyctl --report: the hot functions of the current session, on the board itself. */
#ifndef TALLY_CONTROL_REPORT_H
#define TALLY_CONTROL_REPORT_H

int report_show(const char *session_dir, struct errmsg *err);

#endif
