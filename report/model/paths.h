/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Pairs the paths of two profiles, as two builds or checkouts are often in two folders. */
#ifndef TALLY_REPORT_MODEL_PATHS_H
#define TALLY_REPORT_MODEL_PATHS_H

#include "report/model/profile.h"

/* Adds the interned names of a profile's images and applications to a set, as pointers. */
void paths_collect(struct intern_set *paths, const struct profile *p);

/*
 * The new profile's name for an old, interned path.  Two paths that are each on one side only are
 * paired if each is the most like the other.  Any other path keeps its name.
 */
const char *paths_pair(const struct intern_set *fresh, const struct intern_set *old,
		       const char *name);

#endif
