/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The records of CSV and JSON: one for each row and attribute set, so that they add up. */
#ifndef TALLY_REPORT_OUTPUT_RECORDS_H
#define TALLY_REPORT_OUTPUT_RECORDS_H

#include "report/output/format.h"

#define RECORDS_MAX_FIELDS (24 + DB_ATTRIBUTE_COUNT)

struct field {
	const char *name;
	const char *text; /* NULL where there is no value */
	bool is_number;
	char room[32];
};

/* Every record has the same fields. */
struct record {
	struct field fields[RECORDS_MAX_FIELDS];
	size_t count;
};

/* Each adds a field, which has no value if text is NULL or "present" false.  Text is borrowed. */
struct field *records_add_text(struct record *r, const char *name, const char *text);
struct field *records_add_number(struct record *r, const char *name, uint64_t number, bool present);
void records_add_fraction(struct record *r, const char *name, double number, bool present);
void records_add_seconds(struct record *r, const char *name, double seconds);

void records_add_microseconds(struct record *r, const char *name, uint64_t us); /* as seconds */
void records_add_attribute(struct record *r, const struct db_context *context, unsigned attribute);

/* Is called once with the names alone and a "number" of 0, and then for each record from 1. */
typedef void records_sink(FILE *out, const struct record *record, size_t number);

/* Those of LAYOUT_ROWS and LAYOUT_CALLGRAPH. */
void records_emit_rows(FILE *out, const struct profile *p, const struct view *view,
		       records_sink *emit);

#endif
