/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --by: a row for each value of some attributes, and with -l for each function too. */
#ifndef TALLY_REPORT_OUTPUT_BY_H
#define TALLY_REPORT_OUTPUT_BY_H

#include "report/output/records.h"

/* Refuses an attribute that none of the samples has. */
int by_check(const struct profile *p, const struct view *view, struct errmsg *err);

/* As text, and as records. */
void by_print(FILE *out, const struct profile *p, const struct view *view);
void by_emit(FILE *out, const struct profile *p, const struct view *view, records_sink *emit);

#endif
