/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The callers and callees of one function, for the live view. */
#ifndef TALLY_REPORT_COMMANDS_TOP_CALLS_H
#define TALLY_REPORT_COMMANDS_TOP_CALLS_H

#include "report/model/stack.h"
#include "report/output/annotate/excerpt.h"

/*
 * Lists the function between its callers and its callees, with "caller", "itself" or "callee" as
 * each line's place.  Sets *total to its samples including those of its callees.
 */
struct excerpt top_list_calls(const struct profile *p, const struct location *of,
			      enum demangle_mode demangle, uint64_t *total);

#endif
