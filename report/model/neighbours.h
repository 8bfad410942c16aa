/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each function's callers and callees, as samples so that they make rows. */
#ifndef TALLY_REPORT_MODEL_NEIGHBOURS_H
#define TALLY_REPORT_MODEL_NEIGHBOURS_H

#include "report/model/arcs.h"

/* In the order of profile_compare_samples(). */
struct side {
	struct sample *members;
	size_t count;
};

struct neighbours {
	struct arcs arcs;
	struct side *callers, *callees; /* by the index of the function */
	size_t count;
};

/* The profile must have had stack_add_totals(). */
void neighbours_build(struct neighbours *n, const struct profile *p, enum demangle_mode demangle);
void neighbours_free(struct neighbours *n);

/* The index of a sample's own function.  The sample may be the profile's, or one of a side. */
size_t neighbours_index(struct neighbours *n, const struct sample *sample);

#endif
