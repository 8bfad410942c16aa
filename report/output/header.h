/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a text report says before its rows: the machine, the events, the attribute sets and the
 * losses. */
#ifndef TALLY_REPORT_OUTPUT_HEADER_H
#define TALLY_REPORT_OUTPUT_HEADER_H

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
int header_axis(const struct profile *p, struct errmsg *err);

/* Whether it is the timer that is used when no event is chosen. */
bool header_is_timer(const struct event *event);

/* Such as "cpu:0" or "cycles:100000"; interned. */
const char *header_title(const struct attribute_set *set, enum axis axis);

/* Starts each line with the prefix. */
void header_print(FILE *out, const struct profile *p, const char *prefix);

/* A percentage in seven columns. */
struct percent_text {
	char text[32];
};

struct percent_text header_percent(double percent);

/* query_load(), for a report with columns.  If they could not show it, it merges threads and CPUs.
 */
int header_load(struct query *q, unsigned what, struct profile *p, struct errmsg *err);

#endif
