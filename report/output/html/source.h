/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The lines of source that one listing shows, which may be of several files. */
#ifndef TALLY_REPORT_OUTPUT_HTML_SOURCE_H
#define TALLY_REPORT_OUTPUT_HTML_SOURCE_H

#include "report/output/annotate/annotate.h"

/* A zeroed one is ready, but for the first three fields. */
struct source {
	const struct annotation *annotation;
	const struct image *image;
	uint64_t sampled_ms; /* when the profile ends */

	struct source_line *lines; /* once written, in order and each only once */
	size_t count;
};

/* Adds a line if it is known, and perhaps those around it. */
void source_add(struct source *s, struct source_line line, bool with_context);

/* As an array of { name, found, lines: [[number, text]] }; or as a string that says why not. */
void source_write(FILE *out, struct source *s);

/* Once it has been written: a line's place among all of them, from 1; or 0. */
size_t source_row(const struct source *s, struct source_line line);
void source_free(struct source *s);

#endif
