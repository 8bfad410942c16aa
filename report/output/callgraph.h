/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Stacks in text. */
#ifndef TALLY_REPORT_OUTPUT_CALLGRAPH_H
#define TALLY_REPORT_OUTPUT_CALLGRAPH_H

#include "report/output/format.h"

/* OProfile's call graph: each function between its callers and its callees. */
void callgraph_print(FILE *out, const struct profile *p, const struct view *view);

/* The top-down or bottom-up tree. */
void callgraph_print_tree(FILE *out, const struct profile *p, const struct view *view);

#endif
