/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A profile as optimisers want it: the samples at each address of each function of a binary. */
#ifndef TALLY_REPORT_OUTPUT_FEEDBACK_HITS_H
#define TALLY_REPORT_OUTPUT_FEEDBACK_HITS_H

#include "report/output/format.h"

#define HITS_NEEDS (RESOLVE_SYMBOLS | RESOLVE_DEBUG_FILES)

struct hit {
	const struct image *image;
	const struct symbol *function;
	uint64_t address, count;
};

struct hits {
	struct hit *items; /* by image, function and address, each of which comes once */
	size_t count;
};

/* Those in the named functions of programs and libraries.  The caller frees the items. */
struct hits hits_collect(const struct profile *p);

/* Takes those of one function off the front.  They are none if there are no more. */
struct hits hits_take_function(struct hits *rest);

/* Refuses what does not say where the CPU's time went. */
int hits_check(const struct profile *p, const struct view *view, struct errmsg *err);

#endif
