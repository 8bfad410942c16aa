/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How a profile's samples came to be, and what it lacks, in words. */
#ifndef TALLY_REPORT_OUTPUT_METADATA_H
#define TALLY_REPORT_OUTPUT_METADATA_H

#include "report/model/profile.h"

/* Lines on the time, the sampler and the stacks.  The caller frees the list. */
struct strlist metadata_describe(const struct metadata *meta);

/* The same, and on the machine, the labels and the filter. */
struct strlist metadata_describe_fully(const struct metadata *meta);

/* "TITLE: FROM to UNTIL (LENGTH)"; interned. */
const char *metadata_describe_time(const char *title, const struct metadata *meta);

/* Sentences on what the profile is missing.  The caller frees the list. */
struct strlist metadata_caveats(const struct metadata *meta);

/* Writes the description, and each caveat as a note.  Starts each line with the prefix. */
void metadata_print(FILE *out, const struct metadata *meta, const char *prefix);

/*
 * Says on standard error the caveats that the output will not have: the profile's, unless it has
 * them as notes, and the further ones of a differential's old side.
 */
void metadata_warn(const struct profile *p, bool has_notes);

#endif
