/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Differential profiles: how each function's share has changed from an old profile to a new one. */
#ifndef TALLY_REPORT_MODEL_DIFF_H
#define TALLY_REPORT_MODEL_DIFF_H

#include "report/model/rows.h"

/*
 * Moves the old profile's samples into the new one, paired by application, image and name, and
 * makes it that one's baseline.  Both must be resolved, and have matching attribute sets
 * unless it compares time.
 */
int diff_join(struct profile *fresh, struct profile *old, struct errmsg *err);

struct change {
	uint64_t samples, old_samples;
	bool only_new, only_old; /* in all attribute sets */
	double percent;		 /* of the old share; infinite if there was none */
};

/* samples is from rows_by_set(). */
struct change diff_change(const struct profile *p, const uint64_t *samples, size_t set);

/* "+12.5000", "+++" or "---"; interned. */
const char *diff_text(const struct change *change);

/* Gives rows their counts for sorting, and keeps those that changed by at least the threshold. */
void diff_choose_rows(struct rows *rows, const struct profile *p, double threshold);

#endif
