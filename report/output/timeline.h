/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --timeline: the samples and the hottest function of each stretch of time. */
#ifndef TALLY_REPORT_OUTPUT_TIMELINE_H
#define TALLY_REPORT_OUTPUT_TIMELINE_H

#include "report/output/records.h"

/* As text, and as records. */
void timeline_print(FILE *out, const struct profile *p, const struct view *view);
void timeline_emit(FILE *out, const struct profile *p, const struct view *view, records_sink *emit);

#endif
