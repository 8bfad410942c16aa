/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/commands/gate.h"

#include "libutil/os/log.h"
#include "report/base/memory.h"
#include "report/model/rows.h"
#include "report/model/timediff.h"

#define MAX_NAMED 20

static bool has_regressed(const struct timediff *d, const struct estimate *e, double percent)
{
	return timediff_share(d, e) >= TIMEDIFF_LEAST_PERCENT && estimate_exceeds(e, percent);
}

/* Many scripts have a "<module>" or a "main", so the file is part of the name. */
static const char *name_of(const struct time_row *row)
{
	if (row->image->recorded.kind != DB_IMAGE_SCRIPT)
		return row->name;
	return memory_intern_printf("%s (%s)", row->name, row->image->name);
}

static void log_regression(const char *name, const char *which, const struct estimate *e,
			   double percent)
{
	log_line("%s%s is slower by more than %g%%: %.3f s in each run, and was %.3f s",
		 memory_harmless(name), which, percent, e->after.seconds, e->before.seconds);
}

bool gate_fails(const struct profile *p, double percent, enum demangle_mode demangle)
{
	bool has_totals = p->meta.has_stacks && p->baseline->meta.has_stacks;
	struct timediff d;
	size_t count = 0;

	timediff_make(&d, p,
		      (struct timediff_options){ .by_function = true, .demangle = demangle });
	for (size_t i = 0; i < d.count && count < MAX_NAMED; i++) {
		const struct time_row *row = d.rows[i];
		bool is_own = has_regressed(&d, &row->own, percent) ||
			      (timediff_share(&d, &row->own) >= TIMEDIFF_LEAST_PERCENT &&
			       timediff_has_outgrown_rest(&d, row, percent));

		/* Code that has only lost its names is no new function. */
		if (strcmp(row->name, ROWS_UNNAMED) == 0 && !estimate_is_significant(&d.whole.own))
			continue;
		if (!is_own && !(has_totals && has_regressed(&d, &row->total, percent)))
			continue;
		log_regression(name_of(row), is_own ? "" : ", with its callees,",
			       is_own ? &row->own : &row->total, percent);
		count++;
	}
	if (has_regressed(&d, &d.whole.own, percent)) {
		log_regression("the whole", "", &d.whole.own, percent);
		count++;
	}
	timediff_free(&d);
	return count;
}
