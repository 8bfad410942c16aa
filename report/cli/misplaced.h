/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What to say of an option that a report tool does not have. */
#ifndef TALLY_REPORT_CLI_MISPLACED_H
#define TALLY_REPORT_CLI_MISPLACED_H

#include <popt.h>

/*
 * Replaces the message with a better one if the word is an option of another of Tally's programs,
 * or is nearly one of the table's.
 */
void misplaced_explain(const char *word, const char *program, const struct poptOption *table,
		       struct errmsg *err);

#endif
