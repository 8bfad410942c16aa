/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What annotated source and assembly have in common. */
#ifndef TALLY_REPORT_OUTPUT_ANNOTATE_MARGIN_H
#define TALLY_REPORT_OUTPUT_ANNOTATE_MARGIN_H

#include "report/output/annotate/annotate.h"

/* Writes a line: the samples' counts or blanks, the text, and a remark that may be NULL. */
void margin_line(FILE *out, const struct annotation *a, const struct sample *members, size_t count,
		 const char *text, const char *remark);

/* The count and percentage of each attribute set; interned. */
const char *margin_counts(const struct annotation *a, const struct sample *members, size_t count);

/* The comment with a function's total; interned. */
const char *margin_total(const struct annotation *a, const struct row *symbol);

/* The comment that opens the output.  "about" is a few lines of prose, ending with NULL. */
void margin_heading(FILE *out, const struct annotation *a, const char *const *about);

/* Text for inside a C comment, which it must not end. */
void margin_comment_text(FILE *out, const char *text);

#endif
