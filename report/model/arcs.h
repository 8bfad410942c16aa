/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Who calls whom: for each caller and callee, the samples whose stacks have that pair. */
#ifndef TALLY_REPORT_MODEL_ARCS_H
#define TALLY_REPORT_MODEL_ARCS_H

#include "report/model/stack.h"

struct arc {
	uint64_t call_address; /* 0 without ARCS_BY_CALL_SITE */
	const struct function *caller, *callee;
	struct attribute_set *set;
	size_t seen_in;		/* the last expansion of the stack that counted it */
	uint64_t count;		/* a sample counts once, however often its stack has the pair */
	struct stack_step call; /* where the caller was */
	uint64_t callee_address;
};

struct arcs {
	struct stack stack; /* has the functions */
	struct arc **items;
	size_t count;
	struct intern_set table;
};

enum arcs_option {
	ARCS_BY_APP = 1,
	ARCS_BY_CALL_SITE = 2, /* calls from different addresses are different arcs */
	ARCS_OUTERMOST = 4,    /* a sample counts only for the first call of each function */
};

/* "options" is a set of those.  The arcs point into the profile, and are in no order. */
void arcs_build(struct arcs *a, const struct profile *p, enum demangle_mode demangle,
		unsigned options);
void arcs_free(struct arcs *a);

#endif
