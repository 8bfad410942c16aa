/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Chooses what the columns of a text report stand for. */
#ifndef TALLY_REPORT_OUTPUT_AXIS_H
#define TALLY_REPORT_OUTPUT_AXIS_H

#include "report/model/select/query.h"

/* What tells the attribute sets apart.  Columns can show only one. */
enum axis {
	AXIS_EVENT,
	AXIS_CPU,
	AXIS_TGID,
	AXIS_TID,
	AXIS_HOST
};

/* The axis, or an error if several vary. */
int axis_choose(const struct profile *p, struct errmsg *err);

/*
 * query_load() for a report with columns.  If more than one axis varies, it loads the profile again
 * with threads and CPUs merged.
 */
int axis_load(struct query *q, unsigned what, struct profile *p, struct errmsg *err);

#endif
