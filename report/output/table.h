/* SPDX-License-Identifier: GPL-2.0-or-later */
/* OProfile's symbol table, with a row for each address under -d. */
#ifndef TALLY_REPORT_OUTPUT_TABLE_H
#define TALLY_REPORT_OUTPUT_TABLE_H

#include "report/model/builds.h"
#include "report/output/format.h"

/* The numbers of a run of rows: one of each for each attribute set. */
struct tally {
	uint64_t *samples, *sums, *totals;
};

struct table {
	FILE *out;
	const struct profile *profile;
	const struct view *view;
	bool image_column, app_column;
	int address_digits;
	struct builds builds;
	struct tally tally;
	size_t padding; /* owed to the last cell, if another follows */
};

void table_print(FILE *out, const struct profile *p, const struct view *view);

/* Its parts.  Beginning chooses the columns that the rows need, and prints their titles. */
void table_begin(struct table *t, FILE *out, const struct profile *p, const struct view *view,
		 const struct rows *rows);
void table_print_row(struct table *t, const struct row *row);
void table_end(struct table *t);

/* Indented, as shares of the given totals for each attribute set. */
void table_print_nested(struct table *t, const struct rows *rows, const uint64_t *totals);

/* A path as the view shows it. */
const char *table_file_name(const struct view *view, const char *path);

/* The same for an image, with its identity if another has its name. */
const char *table_image_name(const struct view *view, const struct builds *builds,
			     const struct image *image);

#endif
