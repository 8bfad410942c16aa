/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the samples that a specification selects into a profile. */
#ifndef TALLY_REPORT_MODEL_SELECT_LOAD_H
#define TALLY_REPORT_MODEL_SELECT_LOAD_H

#include "report/model/profile.h"
#include "report/model/resolve.h"
#include "report/model/select/spec.h"

#define ARCHIVE_SESSION "var/lib/tally"

enum merge {
	MERGE_CPU = 1,
	MERGE_TID = 2,
	MERGE_TGID = 4,
	MERGE_LIB = 8,
	MERGE_UNIT_MASK = 16,
};

struct load_options {
	const char *session_dir;
	unsigned merge;
	bool exclude_dependent;
	bool by_host;
	uint64_t by;   /* the attributes to keep apart, if not the usual ones */
	unsigned what; /* RESOLVE_*: no more detail is kept than this needs */
	const struct search *search;
};

/*
 * Fills a zeroed profile, whose leaves then have offsets for addresses and no symbols, and have yet
 * to be folded.  Warns of damage.  Finding no samples is an error, whose message says why.
 */
int load_profile(struct profile *profile, const struct spec *spec,
		 const struct load_options *options, struct errmsg *err);

/* The folder of a session, given by its name, its path or that of its directory; interned. */
const char *load_session_path(const char *session_dir, const char *name);

/* The session directory in an archive, interned; or NULL. */
const char *load_archive_dir(const char *archive, struct errmsg *err);

#endif
