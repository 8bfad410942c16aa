/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The layouts other than plain rows, as text and as records. */
#ifndef TALLY_REPORT_OUTPUT_LAYOUTS_H
#define TALLY_REPORT_OUTPUT_LAYOUTS_H

#include "report/output/records.h"

/* --by: a row for each value of some attributes, and with -l for each function too. */
void by_print(FILE *out, const struct profile *p, const struct view *view);
void by_emit(FILE *out, const struct profile *p, const struct view *view, records_sink *emit);

/* Refuses an attribute of --by that none of the samples has. */
int by_check(const struct profile *p, const struct view *view, struct errmsg *err);

/* The exact counts of --calls, beside the share of samples. */
void calls_print(FILE *out, const struct profile *p, const struct view *view);
void calls_emit(FILE *out, const struct profile *p, const struct view *view, records_sink *emit);

/* --timeline: the samples and the hottest function of each stretch of time. */
void timeline_print(FILE *out, const struct profile *p, const struct view *view);
void timeline_emit(FILE *out, const struct profile *p, const struct view *view, records_sink *emit);

/* --diff=time: the seconds of each function before and after. */
void changes_print(FILE *out, const struct profile *p, const struct view *view);
void changes_emit(FILE *out, const struct profile *p, const struct view *view, records_sink *emit);
void changes_describe_whole(struct record *r, const struct profile *p);

/* OProfile's call graph: each function between its callers and its callees. */
void callgraph_print(FILE *out, const struct profile *p, const struct view *view);
/* The top-down or bottom-up tree. */
void callgraph_print_tree(FILE *out, const struct profile *p, const struct view *view);

/* The records of the view's layout. */
static inline void records_emit(FILE *out, const struct profile *p, const struct view *view,
				records_sink *emit)
{
	if (view->layout == LAYOUT_CALLS)
		calls_emit(out, p, view, emit);
	else if (view->layout == LAYOUT_TIMELINE)
		timeline_emit(out, p, view, emit);
	else if (view->layout == LAYOUT_BY)
		by_emit(out, p, view, emit);
	else if (view->layout == LAYOUT_TIME_DIFF)
		changes_emit(out, p, view, emit);
	else
		records_emit_rows(out, p, view, emit);
}

#endif
