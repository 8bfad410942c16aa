/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How a profile's samples came to be, and what it lacks, in words. */
#ifndef TALLY_REPORT_OUTPUT_METADATA_H
#define TALLY_REPORT_OUTPUT_METADATA_H

#include "report/model/profile.h"

/* Lines on the time, the sampler and the stacks.  The caller frees the list. */
struct strlist facts_describe(const struct facts *facts);

/* The same, and on the machine, the labels and the filter. */
struct strlist facts_describe_fully(const struct facts *facts);

/* "TITLE: FROM to UNTIL (LENGTH)"; interned. */
const char *facts_describe_time(const char *title, const struct facts *facts);

/* Sentences on what the profile is missing.  The caller frees the list. */
struct strlist facts_caveats(const struct facts *facts);

/* Writes the description, and each caveat as a note.  Starts each line with the prefix. */
void facts_print(FILE *out, const struct facts *facts, const char *prefix);

/*
 * Says on standard error the caveats that the output will not have: the profile's, unless it has
 * them as notes, and the further ones of a differential's old side.
 */
void facts_warn(const struct profile *p, bool has_notes);

#endif
