/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One function's source or assembly with its samples, for the views that show it on demand. */
#ifndef TALLY_REPORT_OUTPUT_ANNOTATE_EXCERPT_H
#define TALLY_REPORT_OUTPUT_ANNOTATE_EXCERPT_H

#include "report/output/annotate/annotate.h"
#include "report/symbols/dwarf.h"

struct excerpt_line {
	uint64_t samples;
	const char *place; /* a line number or an address; "" for a heading or a gap */
	const char *text;
};

/* The caller frees "lines"; the strings are interned.  With no lines, "trouble" says why. */
struct excerpt {
	struct excerpt_line *lines;
	size_t count;
	const char *trouble;
};

/* The samples are of one function, in any order.  "dwarf" is its image's, and may be NULL. */
struct excerpt excerpt_source(const struct annotation *a, const struct sample *members,
			      size_t count, struct dwarf *dwarf);
struct excerpt excerpt_assembly(const struct sample *members, size_t count);

/* The "trouble" for a function of this image that has no line information. */
const char *excerpt_why_no_lines(const struct image *image);

#endif
