/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * --push: sends each flush of a session to Pyroscope, in order, and each only once.
 *
 * A mark is written before the first request of a flush and after each that is acknowledged.  So a
 * request is repeated only if its answer was lost, or this process was killed just after that came.
 */
#ifndef TALLY_REPORT_COMMANDS_PUSH_PUSH_H
#define TALLY_REPORT_COMMANDS_PUSH_PUSH_H

#include "report/model/select/query.h"
#include "report/output/format.h"

/* With "follows", it returns only on an error that retrying cannot get past. */
int push_run(struct query *query, const struct view *view, const char *url, bool follows,
	     struct errmsg *err);

#endif
