/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adds up blocks of one kind, so that they can be written as one. */
#ifndef TALLY_LIBDB_COMPACT_MERGER_H
#define TALLY_LIBDB_COMPACT_MERGER_H

#include "daemon/count/owners.h"
#include "libdb/aggregate/rows.h"
#include "libdb/aggregate/stacks.h"
#include "libdb/format/block.h"

/* Whether a thread may still be running. */
struct census {
	bool (*lives)(const void *context, uint32_t tgid, uint32_t tid);
	const void *context;
};

/* A zeroed merger is empty. */
struct merger {
	struct owners keys; /* groups of samples, or kinds of call */
	struct rows rows;
	struct buf large; /* encoded groups, each of one count that no row can hold */
	struct stacks stacks;
	struct htable images; /* stand-ins, which have only a key */
	struct merged_call *calls;
	size_t call_count;
	struct buf scratch;
};

/*
 * These take a payload after its stamp, and return 0, -EILSEQ or -ENOMEM.  With a census, the
 * threads that have exited become one.
 */
int merger_add_counts(struct merger *m, struct cursor in, const struct census *census);
int merger_add_stacks(struct merger *m, struct cursor in);
int merger_add_calls(struct merger *m, struct cursor in);

/* Adds samples with no owner, CPU or address. */
int merger_add_total(struct merger *m, uint32_t event, uint64_t count);

size_t merger_bytes(const struct merger *m);

/* Adds a block with all that it holds, if it holds anything. */
void merger_encode(const struct merger *m, const struct db_stamp *stamp, struct buf *out);

void merger_clear(struct merger *m);

#endif
