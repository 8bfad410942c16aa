/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The exact counts of --calls, beside the share of samples. */
#ifndef TALLY_REPORT_OUTPUT_CALLS_H
#define TALLY_REPORT_OUTPUT_CALLS_H

#include "report/output/records.h"

/* As text, and as records. */
void calls_print(FILE *out, const struct profile *p, const struct view *view);
void calls_emit(FILE *out, const struct profile *p, const struct view *view, records_sink *emit);

#endif
