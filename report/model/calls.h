/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Exact counts of calls in the kernel, as tallyctl --count-calls records them. */
#ifndef TALLY_REPORT_MODEL_CALLS_H
#define TALLY_REPORT_MODEL_CALLS_H

#include "libutil/base/intern.h"

/* A function; under it, its callers; and under those, the places in them. */
struct called {
	const struct called *parent;
	const char *name, *module; /* interned; the module is "" for the kernel itself */
	struct called **children;
	size_t child_count;
	uint64_t calls, ns;
	uint64_t samples;
	bool profiled; /* else only its callers were counted */
};

/* A zeroed set is empty. */
struct calls {
	struct called all;
	struct intern_set table;
	uint64_t dropped; /* calls that are missing from those by caller */
};

/* Takes a block's payload after its stamp.  False if it proves malformed. */
bool calls_add(struct calls *c, struct cursor in);

/* Adds samples to a function, if it was counted.  The module is NULL for the kernel. */
void calls_add_samples(struct calls *c, const char *name, const char *module, uint64_t samples);

/* By time, and then by calls. */
void calls_sort(struct calls *c);
void calls_free(struct calls *c);

#endif
