/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Says whose a sample is: whether its process is among those selected, and what its attributes are.
 *
 * Each distinct context takes rows of its own, and any program can make up new names without end.
 * So once a flush has spent its allowance on them, a new context keeps only the values that prove
 * to be common, by a count-min sketch of one row.  The rest become DB_OTHERS.
 */
#ifndef TALLY_DAEMON_COLLECT_CONTEXTS_H
#define TALLY_DAEMON_COLLECT_CONTEXTS_H

#include "daemon/collect/sink.h"
#include "daemon/collect/store.h"
#include "daemon/tasks/jitmaps.h"
#include "libutil/os/selection.h"

struct contexts {
	struct store *store;
	struct tasks *tasks;
	struct jitmaps *jitmaps;
	unsigned separate, wanted;	   /* SEPARATE_ and CONTEXT_ bits */
	const struct selection *selection; /* NULL for all that the sampler gives */

	/* Of the batch that began at this time. */
	uint64_t began_ms;
	size_t spent;	  /* bytes */
	uint32_t *sketch; /* NULL until the allowance is spent */
	uint64_t sketched;
};

/*
 * The number of a sample's context, or -1 if there is no room.  "region" is the mapping, for
 * anonymous code only.  What can be used again is left in thread->contexts, so whoever changes a
 * value zeroes the epoch there.
 */
int contexts_find(struct contexts *c, const struct sample *s, struct thread *thread, bool under_app,
		  const struct mapping *region);

/* Only if there is a selection. */
bool contexts_selects(struct contexts *c, struct process *process, uint64_t time);

void contexts_free(struct contexts *c);

#endif
