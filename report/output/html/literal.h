/* SPDX-License-Identifier: GPL-2.0-or-later */
/* JSON values that are safe inside a script element, whatever bytes they are made from. */
#ifndef TALLY_REPORT_OUTPUT_HTML_LITERAL_H
#define TALLY_REPORT_OUTPUT_HTML_LITERAL_H

#include "libutil/base/strlist.h"

/* Control characters and bytes that are not UTF-8 appear as \xNN.  NULL is written as "". */
void literal_string(FILE *out, const char *text);

/* An array of such strings.  Frees the list. */
void literal_strings(FILE *out, struct strlist list);

/* A string of many numbers: unsigned LEB128, in base64 with no padding. */
struct literal_numbers {
	FILE *out;
	uint32_t bits; /* the lowest "bit_count" have yet to be written */
	unsigned bit_count;
};

struct literal_numbers literal_numbers_begin(FILE *out);
void literal_numbers_add(struct literal_numbers *n, uint64_t number);
void literal_numbers_end(struct literal_numbers *n);

#endif
