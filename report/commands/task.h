/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Does what tallyreport has been asked to: a report, an archive, the live view, and so on. */
#ifndef TALLY_REPORT_COMMANDS_TASK_H
#define TALLY_REPORT_COMMANDS_TASK_H

#include "report/commands/request.h"

/* The request must have passed request_complete().  0 or -errno. */
int task_run(struct request *r, struct errmsg *err);

#endif
