/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Rewrites a session's files to agree with a plan for its windows, or only weighs the result.
 *
 * The journal is committed first, and then the other files a few at a time.  A block belongs to
 * whichever windows have its numbers, so the session reads right after each commit, and the disk
 * never holds much of it twice.  Damage is left out, but a file that had some stays marked.  A file
 * that is there and cannot be opened is left as it is, for it may yet be read.
 */
#ifndef TALLY_LIBDB_COMPACT_REWRITE_H
#define TALLY_LIBDB_COMPACT_REWRITE_H

#include "libdb/compact/history.h"
#include "libdb/compact/merger.h"
#include "libdb/format/commit.h"
#include "libdb/session/writer.h"

/* Room on the disk: that of all files, and of the largest, which is there twice while rewritten. */
struct weight {
	uint64_t all, largest;
};

struct rewrite_job {
	struct db_writer *writer;
	struct liveness liveness;
	struct db_pause pause;
	size_t memory;	/* for adding up; beyond it a window gets several blocks */
	uint64_t unit;	/* of the file system */
	uint64_t batch; /* the most that is written between commits, unless one file is larger */

	struct history history;
	struct commit session; /* its files, by key */
	uint64_t *lengths;     /* that each key came to when last weighed, at its first file */
};

static inline void weight_add(struct weight *weight, uint64_t length, uint64_t unit)
{
	length = (length + unit - 1) / unit * unit;
	weight->all += length;
	weight->largest = MAX(weight->largest, length);
}

/* These return 0 or -errno.  The first reads the journal; rewrite_end() is needed in any case. */
int rewrite_begin(struct rewrite_job *job);

/* Gives up once the weight is past the limit. */
int rewrite_weigh(struct rewrite_job *job, uint64_t limit, struct weight *weight);

/* For a plan that has been weighed in full.  After a failure the writer has to be opened anew. */
int rewrite_commit(struct rewrite_job *job);

void rewrite_end(struct rewrite_job *job);

#endif
