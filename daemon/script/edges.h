/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A script that is read while it runs may show a caller from one moment and its callee from the
 * next.  Hardly ever does it show the same false pair twice running.  So a pair counts only once
 * two readings in a row have had it, and then for a second.
 */
#ifndef TALLY_DAEMON_SCRIPT_EDGES_H
#define TALLY_DAEMON_SCRIPT_EDGES_H

#include "daemon/script/language.h"

struct edges {
	struct edge {
		uint32_t key;
		uint32_t until; /* the time up to which it counts, in units of 2^20 ns; or 0 */
	} table[1024];
	uint32_t proposed[64]; /* the keys of the innermost pairs that did not count */
	size_t proposed_count;
};

/* For the first reading.  Returns whether all of its pairs count already. */
bool edges_propose(struct edges *e, const struct reading *r);

/* For the second.  Drops each call whose pair with its caller still does not count. */
void edges_confirm(struct edges *e, struct reading *r);

#endif
