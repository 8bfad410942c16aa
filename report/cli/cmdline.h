/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the command lines of the report tools share: the options that fill a query. */
#ifndef TALLY_REPORT_CLI_CMDLINE_H
#define TALLY_REPORT_CLI_CMDLINE_H

#include "libutil/config/options.h"
#include "report/model/select/query.h"

/* A tool's own options are numbered below this. */
#define CMDLINE_FIRST_OPTION 500

/* Where the samples and the binaries are; and which samples, how merged and how named. */
extern const struct poptOption cmdline_place_options[], cmdline_choice_options[];

struct cmdline {
	const char *program, *usage;
	const struct poptOption *options;
	struct query *query; /* gets the options of those tables, and the specification */

	/* Gets the tool's own options. */
	int (*take)(void *state, int option, const char *argument, struct errmsg *err);
	void *state;
};

/* The first step of main().  Rearranges argv, and returns as options_parse() does. */
int cmdline_parse(struct cmdline *c, int argc, char **argv, struct errmsg *err);

/*
 * The index of the word in "names", which ends with NULL; or -EINVAL, with a list of the names.  Of
 * a list with commas it takes the last word, with a warning.
 */
int cmdline_choose(const char *what, const char *word, const char *const *names,
		   struct errmsg *err);

/* Looks up each word of a list with commas, and calls take() with its index. */
int cmdline_each_word(const char *what, const char *list, const char *const *names,
		      void (*take)(void *context, int index), void *context, struct errmsg *err);

/* From 0 to "most", with or without a "%". */
bool cmdline_parse_percent(const char *text, double most, double *percent);

#endif
