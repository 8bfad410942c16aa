/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Stacks in memory: a tree, so that each is held once and shares its outer frames with others. */
#ifndef TALLY_LIBDB_AGGREGATE_STACKS_H
#define TALLY_LIBDB_AGGREGATE_STACKS_H

#include "daemon/images/image.h"
#include "libdb/stacks.h"

struct frame {
	struct image *image;
	uint64_t offset;
	uint64_t region_start, region_end; /* of its mapping, for anonymous code; otherwise 0 */
};

/* An image, and for anonymous code the region. */
struct stack_place {
	struct hnode node;
	struct image *image; /* a reference */
	uint32_t number;
	uint64_t region_start;
	uint32_t region_tgid;
	struct buf region; /* an encoded owner; empty but for anonymous code */
};

#define STACKS_ROOT UINT32_MAX

/* A root has STACKS_ROOT for a parent, its context for an offset and its end for a place. */
struct stack_node {
	uint64_t offset;
	uint32_t parent, place;
	uint64_t count;
};

/* A zeroed set is empty. */
struct stacks {
	struct stack_node *nodes; /* parents come before their children */
	uint32_t *index;	  /* open-addressed: 1 + the number of a node, or 0 */
	uint32_t count, capacity;
	struct htable place_table;
	struct stack_place **places;
	uint32_t place_count;
	size_t bytes;
	uint64_t samples;
};

/* Makes room for one more stack, unless the set would then take more than "limit" bytes. */
bool stacks_reserve(struct stacks *s, size_t depth, size_t limit);

/*
 * Counts a stack of up to DB_MAX_DEPTH frames, innermost first, for which there is room.  "process"
 * has the tgid and the key for its anonymous regions.  False if memory runs out.
 */
bool stacks_add(struct stacks *s, uint32_t context, enum db_stack_end end,
		const struct frame *frames, size_t depth, const struct db_owner *process,
		uint64_t count);

/* Adds a payload but for its stamp.  describe() gives the group for the context of a root. */
void stacks_encode(const struct stacks *s, context_describer *describe, const void *state,
		   struct buf *out);

void stacks_clear(struct stacks *s);

#endif
