/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adds up blocks of one kind, so that they can be written as one. */
#ifndef TALLY_LIBDB_COMPACT_MERGER_H
#define TALLY_LIBDB_COMPACT_MERGER_H

#include "libdb/aggregate/rows.h"
#include "libdb/aggregate/stacks.h"
#include "libdb/format/block.h"
#include "libdb/format/calls.h"

/* Whether a thread may still be running. */
struct liveness {
	bool (*lives)(const void *context, uint32_t tgid, uint32_t tid);
	const void *context;
};

/* A zeroed merger is empty. */
struct merger {
	struct intern_set keys; /* encoded groups; or encoded calls without their numbers */
	struct intmap rows;
	struct buf large; /* encoded groups, each of one count that no row can hold */
	struct stacks stacks;
	struct db_call *calls; /* the numbers for each key */
	struct buf scratch;
	bool keeps_windows; /* of the blocks that are added, which then all have one first window */
};

/* These return 0, -EILSEQ or -ENOMEM.  With "liveness", threads that have exited become one. */
int merger_add(struct merger *m, struct db_samples block, const struct liveness *liveness);

/* Adds a block of counts with only their events, and no context or address. */
int merger_add_totals(struct merger *m, struct db_samples block);

size_t merger_bytes(const struct merger *m);

/* Adds a block with all that it holds, if it holds anything. */
void merger_encode(const struct merger *m, const struct db_stamp *stamp, struct buf *out);

void merger_clear(struct merger *m);

#endif
