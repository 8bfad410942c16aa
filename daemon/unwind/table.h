/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The unwind table of one image: rows of 8 bytes, sorted by address, each of which holds until the
 * next and names one of the image's distinct rules.  It has no pointers into the binary, so a walk
 * needs nothing else.  compile.h fills it, in any order.
 */
#ifndef TALLY_DAEMON_UNWIND_TABLE_H
#define TALLY_DAEMON_UNWIND_TABLE_H

#include "daemon/unwind/rule.h"
#include "libutil/base/intern.h"

enum {
	TABLE_NOT_COMPILED,
	TABLE_NOT_DESCRIBED, /* the binary has nothing for these addresses */
	TABLE_FIRST_RULE,
};

struct unwind_row {
	uint32_t offset; /* from the table's base */
	uint32_t rule;	 /* one of the above; from TABLE_FIRST_RULE on, they number "rules" */
};

/* A zeroed table is empty.  It reaches 4 GB from its base. */
struct unwind_table {
	uint64_t base;
	struct unwind_row *rows;
	size_t count;
	struct intern_set rules;
};

/* The "rule" of the row that holds an address. */
uint32_t table_find(const struct unwind_table *t, uint64_t address);

/* Where the row after that starts, or UINT64_MAX. */
uint64_t table_next(const struct unwind_table *t, uint64_t address);

static inline const struct rule *table_rule(const struct unwind_table *t, uint32_t number)
{
	return intern_item(&t->rules, number - TABLE_FIRST_RULE);
}

/*
 * Enters a rule, or NULL for none, from "start" to "end", as far as that is not compiled yet on
 * either side of "address".  False if memory runs out.
 */
bool table_add(struct unwind_table *t, uint64_t address, uint64_t start, uint64_t end,
	       const struct rule *rule);

size_t table_bytes(const struct unwind_table *t);
void table_clear(struct unwind_table *t); /* keeps the base */

#endif
