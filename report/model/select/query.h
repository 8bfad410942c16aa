/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From a choice of samples to a profile with names: the way that every report takes. */
#ifndef TALLY_REPORT_MODEL_SELECT_QUERY_H
#define TALLY_REPORT_MODEL_SELECT_QUERY_H

#include "report/model/frames.h"
#include "report/model/resolve.h"
#include "report/model/select/load.h"
#include "report/symbols/demangle.h"

/* A zeroed query is of all of the current session. */
struct query {
	const char *session_dir; /* as given, or NULL */
	struct load_options load;
	struct search search;
	struct strlist include, exclude, through;
	bool keeps_excluded; /* as the report will choose among its rows instead */
	bool names_inlined;  /* "include" and "exclude" go by the innermost inlined function */
	double threshold;
	bool has_threshold, has_unnamed; /* were given */
	enum demangle_mode demangle;
	bool merged_lib_by_name;
	enum frames_view frames;
	bool compares_time;
	bool charges_program; /* see stack_charge_to_program() */
	bool as_oprofile;     /* started under one of OProfile's names */
	struct strlist words; /* of the specification */

	/* The options as given, for XML: pairs of a name and a value, and a NULL. */
	const char *given[16];
};

/* Sets a pair of "given".  Names are told apart by their addresses. */
void query_note_option(struct query *q, const char *name, const char *value);

/*
 * Fills a zeroed profile, resolved as "what" says; a differential always has its symbols.  It needs
 * profile_free() whatever the result.
 */
int query_load(struct query *q, unsigned what, struct profile *profile, struct errmsg *err);

/* The first step of query_load(): spec_parse() on the query's words. */
int query_parse(const struct query *q, struct spec specs[2], struct errmsg *err);

/*
 * The second step: finds the session directory of a specification, which may be in an archive, and
 * resolves the names of its sessions.  Interned, or NULL on failure.
 */
const char *query_locate(const struct query *q, struct spec *spec, struct errmsg *err);

/* The last step: keeps the samples of the chosen functions, in a resolved profile. */
void query_filter(struct query *q, struct profile *p);

/* Fails if the profile has no stacks, naming the option that needs them. */
int query_need_stacks(const struct profile *p, const char *option, struct errmsg *err);

void query_free(struct query *q);

#endif
