/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The formats of tallyreport.  Each is one file, and one row of FORMATS. */
#ifndef TALLY_REPORT_OUTPUT_FORMAT_H
#define TALLY_REPORT_OUTPUT_FORMAT_H

#include "report/model/resolve.h"
#include "report/model/rows.h"
#include "report/model/tree.h"
#include "report/output/annotate/annotate.h"

enum layout {
	LAYOUT_ROWS,
	LAYOUT_CALLGRAPH,
	LAYOUT_TOP_DOWN,
	LAYOUT_BOTTOM_UP,
	LAYOUT_CALLS,
	LAYOUT_TIMELINE,
	LAYOUT_BY,
	LAYOUT_TIME_DIFF,
};

/* What to show of a profile. */
struct view {
	enum layout layout;
	bool totals;
	bool compares_shares;			 /* because it was asked to */
	const struct strlist *include, *exclude; /* rows to show; NULL if the samples were chosen */
	bool symbols, details;
	bool locations, addresses, accumulated;
	bool global_percent, long_names, no_header;
	double threshold;
	struct order order;
	enum demangle_mode demangle;
	struct grouping by;
	uint64_t step_ms;		     /* of a timeline; 0 for each window */
	const char *labels;		     /* to add: a list of KEY=VALUE */
	const char *output;		     /* the file, or NULL */
	const struct annotation *annotation; /* for finding sources */
	const char *command_line;
	const char *const *options; /* as given: pairs of a name and a value, and a NULL */
};

/* Whether it is one of OProfile's layouts, which have a group of columns for each attribute set. */
static inline bool format_has_columns(const struct view *view)
{
	return view->layout == LAYOUT_ROWS || view->layout == LAYOUT_CALLGRAPH;
}

struct record;

struct format {
	const char *name;
	unsigned needs;	  /* what has to be resolved */
	unsigned layouts; /* a bit for each that it has, beside LAYOUT_ROWS */
	bool is_binary;
	bool shows_change; /* of a differential */
	bool shows_time_change;
	bool has_headings; /* for the values of --by, in any layout that it has */
	bool has_notes;	   /* shows what the profile lacks, so that no warning has to */

	/* Only for a table of records: its records_sink, and what goes around a bare list. */
	void (*record)(FILE *out, const struct record *record, size_t number);
	const char *list_start, *list_end;

	/* Refuses what the format cannot show, before any output.  May be NULL. */
	int (*check)(const struct profile *p, const struct view *view, struct errmsg *err);

	/* Its caller checks the stream for errors. */
	void (*write)(FILE *out, const struct profile *p, const struct view *view);
};

/* The row ROW(id, name) stands for a file's id_format, which users know by that name. */
/* clang-format off */
#define FORMATS(ROW) \
	ROW(text, "text") \
	ROW(csv, "csv") \
	ROW(json, "json") \
	ROW(xml, "xml") \
	ROW(html, "html") \
	ROW(svg, "svg") \
	ROW(folded, "folded") \
	ROW(pprof, "pprof") \
	ROW(callgrind, "callgrind") \
	ROW(gmon, "gmon") \
	ROW(speedscope, "speedscope") \
	ROW(llvm, "llvm-sample") \
	ROW(gcc, "gcc-afdo") \
	ROW(bolt, "bolt")
/* clang-format on */

#define FORMAT_DECLARE(id, name) extern const struct format id##_format;
FORMATS(FORMAT_DECLARE)

/* Their names as one string, with commas between. */
#define FORMAT_LISTED(id, name) ", " name
#define FORMAT_NAMES (&FORMATS(FORMAT_LISTED)[2])

/* NULL if there is none of that name. */
const struct format *format_find(const char *name, struct errmsg *err);

/*
 * For formats that define a thing once and then cite it.  Sets its number, counting from 1; the
 * thing is known by a pointer and a detail.  True if it is new.
 */
bool format_number(struct intern_set *known, const void *thing, uint64_t detail, uint64_t *number);

/* A check for formats that add up all attribute sets. */
int format_check_one_event(const struct profile *p, const struct view *view, struct errmsg *err);

/* The profile's only image; or, of one application's, the program itself; or else NULL. */
const struct image *format_one_image(const struct profile *p);

/* The profile's stacks, bottom-up if the view says so.  Needs tree_free(). */
void format_tree(struct tree *tree, const struct profile *p, const struct view *view);

/*
 * Applies the threshold, -i and -e to rows that have totals.  The threshold goes by the total, and
 * a row that is left out still counts towards the totals of the others.
 */
void format_choose_by_total(struct rows *rows, const struct profile *p, const struct view *view);

/*
 * The profile's rows at a level, sorted and above the threshold.  Those go by the first attribute
 * set if there are columns, and otherwise by all of the first event.  The caller frees rows.items.
 */
struct rows format_rows(const struct profile *p, const struct view *view, enum level level,
			bool columns);

#endif
