/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The source and the instructions of the hottest functions.  A listing has no counts, as those
 * depend on what the reader selects.  It has sites instead: the sampled addresses of a function, or
 * lines of a script, each with its row in the source and in the assembly.  Samples cite the sites.
 */
#ifndef TALLY_REPORT_OUTPUT_HTML_LISTINGS_H
#define TALLY_REPORT_OUTPUT_HTML_LISTINGS_H

#include "report/output/annotate/annotate.h"
#include "report/output/html/functions.h"

#define LISTINGS_MOST 200

struct listings {
	const struct profile *profile;
	bool has_scripts;
	struct intern_set functions; /* all that have samples */
	struct intern_set sites;     /* of those that are chosen */
	struct listing **chosen;     /* by image */
	size_t count;
};

/* In a differential, only the new side has listings. */
void listings_choose(struct listings *l, const struct profile *p);

/* The numbers, from 1, of a sample's own site and of that in its script; 0 for none. */
void listings_find_sites(const struct listings *l, const struct sample *sample, uint32_t sites[2]);

/* As an array of { function, source, assembly, sites }, which script/stored.js describes. */
void listings_write(FILE *out, const struct listings *l, struct functions *functions,
		    const struct annotation *annotation);
void listings_free(struct listings *l);

#endif
