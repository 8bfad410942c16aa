/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The samples of one flush while they are in memory, and their way to the session's files. */
#ifndef TALLY_DAEMON_COLLECT_BATCH_H
#define TALLY_DAEMON_COLLECT_BATCH_H

#include "daemon/collect/grain.h"
#include "daemon/images/image.h"
#include "libdb/aggregate/stacks.h"
#include "libdb/session/writer.h"

#define BATCH_MAX_CONTEXTS (1 << 15)
#define BATCH_SLOTS (1 << 13) /* for all pairs of a window and a CPU */

struct batch {
	struct list images;	    /* least recently used first */
	struct intern_set contexts; /* encoded, without their CPUs */
	size_t bytes;		    /* of the images and their tables */
	struct stacks stacks;	    /* the image of each place is a pointer, and a reference */
	struct intmap roots;	    /* of the stacks, by tag and end */
	struct intmap image_places; /* their places plus 1, by the image's address */
	struct buf calls;	    /* encoded records */
	struct db_window window;    /* for all of it */
	struct grain grain;
	uint32_t cpu_slots; /* one for each CPU that is kept apart, and one for none */
};

/*
 * Packs all that a row of the current window is of into one word.  event indexes the run's events;
 * cpu may be DB_NONE.
 */
static inline uint32_t batch_tag(const struct batch *b, uint32_t context, uint32_t event,
				 uint32_t cpu)
{
	return context << 17 | event << 13 |
	       ((uint32_t)b->grain.current * b->cpu_slots + (cpu < b->cpu_slots - 1 ? cpu + 1 : 0));
}

/* The reverse. */
struct db_group batch_group(const struct batch *b, const struct db_run *run, uint32_t tag);

struct batch_stack {
	const struct frame *frames; /* innermost first */
	size_t depth;
	enum db_stack_end end;
	uint32_t tgid;	  /* of its anonymous regions... */
	uint64_t jit_key; /* ...and the key of their JIT map */
	struct stack_weight weight;
};

/* False if memory runs out. */
bool batch_add_stack(struct batch *b, const struct db_run *run, uint32_t tag,
		     const struct batch_stack *stack);
bool batch_has_provisional_frames(const struct batch *b);
void batch_clear_stacks(struct batch *b);

/* Where a batch goes. */
struct batch_target {
	struct db_writer *writer;
	const struct session *session;
	const struct db_run *run;
};

/* These append blocks with the batch's stamp, and commit nothing. */
int batch_write_counts(const struct batch *b, struct image *image, const struct intmap *rows,
		       const struct batch_target *to, struct errmsg *err);
int batch_write_stacks(const struct batch *b, const struct batch_target *to, struct errmsg *err);
int batch_write_calls(const struct batch *b, const struct batch_target *to, struct errmsg *err);

#endif
