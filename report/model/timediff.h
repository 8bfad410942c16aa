/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The differential of time: the seconds that each function takes in a run, before and after.
 *
 * Functions are paired by name, less the suffixes of a compiler's clones, within a family of
 * images.  An image whose base name both profiles have is a family; all others together are one.
 * Scripts often share a base name, so each goes by its path, as diff_join() has paired those.
 */
#ifndef TALLY_REPORT_MODEL_TIMEDIFF_H
#define TALLY_REPORT_MODEL_TIMEDIFF_H

#include "report/model/estimate.h"
#include "report/model/tree.h"

/* A function below this share of the time never fails a gate. */
#define TIMEDIFF_LEAST_PERCENT 5

struct time_row {
	/* Both NULL for all functions; otherwise interned. */
	const char *name, *family;
	const struct db_context *attributes; /* those that rows are grouped by */

	const struct image *image; /* of the new profile, unless only the old has it */
	struct estimate own, total;
	struct series own_series[TREE_SIDES], total_series[TREE_SIDES];
	struct series share_series[TREE_SIDES]; /* its own time as a part of each run's */
	size_t seen_in;
};

struct timediff {
	struct time_row whole;
	struct time_row **rows; /* by the time gained or lost, noise last */
	size_t count;
	size_t runs[TREE_SIDES];
	struct intern_set table;
};

struct timediff_options {
	uint64_t by; /* attributes */
	bool by_function, sorts_by_total;
	enum demangle_mode demangle;
};

/* For two profiles that were loaded with RESOLVE_RUNS, before they are joined. */
int timediff_prepare(struct profile *fresh, struct profile *old, struct errmsg *err);

void timediff_make(struct timediff *d, const struct profile *p, struct timediff_options options);
void timediff_free(struct timediff *d);

/* The seconds by which one sample moves a run's time; 0 unless it is selected, and of time. */
double timediff_period(const struct profile *p, uint64_t run);

/* The seconds in each run that a count of 1 on one side stands for, on average. */
double timediff_scale(const struct timediff *d, unsigned side);

/*
 * A machine whose speed varies widens the intervals of all functions, but leaves their shares
 * alone.  This says whether a function's mean has grown by the percentage, and its share of each
 * run has grown significantly by as much as that implies.
 */
bool timediff_has_outgrown_rest(const struct timediff *d, const struct time_row *row,
				double percent);

/* The larger of the two shares of the whole that it has had, in percent. */
double timediff_share(const struct timediff *d, const struct estimate *e);

#endif
