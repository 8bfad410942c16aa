/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the samples that a specification selects into a profile. */
#ifndef TALLY_REPORT_MODEL_SELECT_LOAD_H
#define TALLY_REPORT_MODEL_SELECT_LOAD_H

#include "report/model/profile.h"
#include "report/model/resolve.h"
#include "report/model/select/loader.h"
#include "report/model/select/spec.h"

/*
 * Fills a zeroed profile, whose samples then have offsets for addresses and no symbols, and have
 * yet to be folded.  Warns of damage.  Finding no samples is an error, whose message says why.
 */
int load_profile(struct profile *profile, const struct spec *spec,
		 const struct load_options *options, struct errmsg *err);

/* Whether the sessions have waits, and a profile of wall time would have all their samples. */
bool load_has_wall_time(const struct spec *spec, const char *session_dir);

#endif
