/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Numbers the contexts of the page's samples.  There the sampled image is one more attribute. */
#ifndef TALLY_REPORT_OUTPUT_HTML_CONTEXTS_H
#define TALLY_REPORT_OUTPUT_HTML_CONTEXTS_H

#include "report/model/tree.h"

/* The set starts zeroed, and needs intern_clear(). */
uint32_t contexts_number(struct intern_set *contexts, const struct sample *sample);

/* As an array of { name, values, ofContext }, the last with a value's index for each context. */
void contexts_write_attributes(FILE *out, const struct intern_set *contexts,
			       const struct profile *p, const struct grouping *by);

/* The names of those by which the page opens grouped: those of --by, or as in other trees. */
void contexts_write_grouping(FILE *out, const struct profile *p, const struct grouping *by);

#endif
