/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds and reads source files. */
#ifndef TALLY_REPORT_OUTPUT_ANNOTATE_SOURCES_H
#define TALLY_REPORT_OUTPUT_ANNOTATE_SOURCES_H

#include "report/output/annotate/annotate.h"

struct source_file {
	const char *path;     /* where it was found; NULL if it was not */
	struct strlist lines; /* line 1 is items[0] */
};

/* By file and then by line, with those that have no file last. */
int sources_compare(struct source_line a, struct source_line b);

/* Whether --include-file and --exclude-file let the file through. */
bool sources_wanted(const struct annotation *a, const char *name);

/*
 * Reads the file that DWARF gives this name, the first time that it is asked for.  Then it warns if
 * the file cannot be read, or is newer than the image's binary.  The result lasts until exit.
 */
const struct source_file *sources_read(const struct annotation *a, const char *name,
				       const struct image *image);

#endif
