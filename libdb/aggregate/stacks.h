/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The stacks of one flush, in memory and as a block.  Each sample here is also in the counts of
 * its innermost frame's image.
 *
 * A root's label is the number of its group times DB_STACK_ENDS, plus how its stacks end.  Any
 * other node's label is the number of a location, which is an offset in a place.  A place is an
 * image with the attributes of a frame, such as the region of anonymous code.
 *
 * All of a block's windows share its tree.  A sample of any but the first has one more node, after
 * its innermost frame, whose place is of the image STACKS_WINDOW and whose offset is the window.
 */
#ifndef TALLY_LIBDB_AGGREGATE_STACKS_H
#define TALLY_LIBDB_AGGREGATE_STACKS_H

#include "libdb/aggregate/stack_tree.h"
#include "libdb/format/counts.h"
#include "libutil/base/intern.h"

#define DB_MAX_DEPTH 1024
#define STACKS_WINDOW 0

/* These numbers are stored in sessions. */
enum db_stack_end {
	DB_STACK_WHOLE,	   /* it reaches the entry of its process or thread */
	DB_STACK_CUT,	   /* the next caller could not be found */
	DB_STACK_TOO_DEEP, /* there were more callers than --callgraph asks for */
	DB_STACK_ENDS,
};

struct stack_place {
	uint64_t image;	       /* its key, or what stacks_encode() can turn into that */
	struct cursor context; /* encoded, or empty */
};

/* A zeroed set is empty. */
struct stacks {
	struct stack_tree tree;
	struct stack_weight {
		uint64_t count, value;
	} * weights; /* of the samples that end at each node */
	struct stack_location {
		uint64_t offset;
		uint32_t place;
	} * locations;
	struct intmap location_numbers; /* each plus 1 */
	struct intern_set places, groups;
	struct buf scratch;
	bool merges_windows; /* stacks_decode() then leaves out their nodes */
};

/* Each finds or adds one.  If memory runs out, a place's number is -1 and a node is 0. */
int stacks_add_place(struct stacks *s, struct stack_place place);
uint32_t stacks_add_root(struct stacks *s, const struct db_group *group, enum db_stack_end end);
uint32_t stacks_add_frame(struct stacks *s, uint32_t caller, uint32_t place, uint64_t offset);

struct stack_place stacks_place(const struct stacks *s, size_t number);
struct db_group stacks_group(const struct stacks *s, uint32_t root_label);
size_t stacks_bytes(const struct stacks *s);

/* Adds them to a block.  key_of() gives the key for the image of a place, or is NULL. */
void stacks_encode(const struct stacks *s, uint64_t (*key_of)(uint64_t image), struct buf *out);

/* Adds a block's stacks to the set.  Returns 0, -EILSEQ or -ENOMEM. */
int stacks_decode(struct stacks *s, struct cursor in);

void stacks_clear(struct stacks *s);

#endif
