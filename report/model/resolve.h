/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Gives the samples of a profile their addresses, functions and lines. */
#ifndef TALLY_REPORT_MODEL_RESOLVE_H
#define TALLY_REPORT_MODEL_RESOLVE_H

#include "report/model/profile.h"

enum {
	RESOLVE_SYMBOLS = 1,
	RESOLVE_LINES = 2,
	RESOLVE_INLINED = 4, /* charge an inlined function, and not the one that it is in */
	RESOLVE_STACKS = 8,
	RESOLVE_CALLS = 16,
	RESOLVE_ALL_SYMBOLS = 32, /* load even those that have no samples */
	RESOLVE_DEBUG_FILES = 64, /* find them, though no line is looked up yet */
	RESOLVE_ORIGINS = 128,	  /* keep apart samples with different hosts or labels */
	RESOLVE_INTERVALS = 256,
	RESOLVE_NO_ADDRESSES = 512, /* add up all of a function, at its start; saves time */
	RESOLVE_RUNS = 1024, /* one attribute set for each event, with the run in each context */

	/* For an output in which the reader chooses among the samples. */
	RESOLVE_ATTRIBUTES = 1 << 16, /* contexts keep all that are not merged, and sets none */
	RESOLVE_SLICES = 1 << 17,     /* keep apart slices of time; see struct interval */
	RESOLVE_WAITS = 1 << 18,      /* load wall time, if that holds all that was asked for */
};

/* Also folds it. */
void resolve_profile(struct profile *p, const struct search *search, unsigned what);

/* Finds all of an image's symbols, for a caller that cannot wait until its addresses are known. */
void resolve_load_image(struct image *image, const struct search *search, unsigned what);

/* Whether a name or a glob in the list matches the name, mangled or demangled. */
bool resolve_list_has(const struct strlist *names, const char *name);

/* The same for a symbol, which may be NULL, and for the functions that were folded into it. */
bool resolve_is_named_in(const struct strlist *names, const struct symbol *symbol);

/*
 * Keeps the symbols in "include", if it has any, but none in "exclude".  Without "inlined", code
 * goes by the function that it was inlined in.
 */
void resolve_filter(struct profile *p, const struct strlist *include, const struct strlist *exclude,
		    bool inlined);

/* Names are globs.  This quotes each that is exactly the name of one of the profile's functions. */
void resolve_quote_exact_names(const struct profile *p, struct strlist *names);

#endif
