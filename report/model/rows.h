/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Rows: runs of samples that belong together, in the order that the user asks for. */
#ifndef TALLY_REPORT_MODEL_ROWS_H
#define TALLY_REPORT_MODEL_ROWS_H

#include "libutil/os/path.h"
#include "report/model/profile.h"
#include "report/symbols/demangle.h"

#define ROWS_UNNAMED "(no symbols)"

/* Each level splits the rows of the one before. */
enum level {
	LEVEL_APP,
	LEVEL_IMAGE,
	LEVEL_SYMBOL,
	LEVEL_ADDRESS
};

enum sort_key {
	SORT_SAMPLE,
	SORT_IMAGE,
	SORT_APP,
	SORT_SYMBOL,
	SORT_DEBUG,
	SORT_VMA,
	SORT_KEYS, /* the number of those above, which users can name and which break ties */
	SORT_FEWEST,
	SORT_TOTAL
};

struct order {
	enum sort_key keys[SORT_KEYS + 1]; /* these come first, and then the rest */
	size_t key_count;
	bool reverse;
};

struct row {
	const struct sample *members;
	size_t count;
	uint64_t samples;     /* of the first attribute set */
	uint64_t all_samples; /* of every attribute set */
	uint64_t total;	      /* with those of its callees, in every attribute set */

	/* At the level of symbols and below. */
	const char *name;
	uint64_t address;
	struct source_line source;
};

struct rows {
	struct row *items;
	size_t count;
};

/* Splits folded samples, keeping their order.  The caller frees rows.items. */
struct rows rows_split(const struct sample *members, size_t count, enum level level,
		       enum demangle_mode mode);

void rows_sort(struct rows *rows, const struct order *order);

/* Keeps the rows whose "samples" are at least this percentage of the total. */
void rows_apply_threshold(struct rows *rows, uint64_t total, double threshold);

/* Sets samples[i] to what the row has of attribute set i, for each of profile_slots(). */
void rows_by_set(const struct row *row, const struct profile *p, uint64_t *samples);

/* The samples of an attribute set in the row's function and in all that it calls. */
uint64_t rows_total(const struct row *row, const struct attribute_set *set);

/* A file's base name; or all of a name that is no path, such as "[vdso]". */
static inline const char *rows_short_name(const char *name)
{
	return *name == '/' ? path_base(name) : name;
}

static inline double rows_percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* Whether its image is filed under another application, as a library may be. */
static inline bool rows_is_dependent(const struct sample *sample)
{
	return sample->context->app != sample->at->image->name;
}

#endif
