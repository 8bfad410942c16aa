/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A calling context tree: each stack is a path from a root, and stacks share their outer frames.
 * What a label stands for is up to the user of the tree.  A zeroed tree is empty.
 *
 * Nodes are numbered from 1 as they are added, and node 0 is the parent of the roots.  Most nodes
 * come straight after their parents, so only the others need a place in a hash table.
 */
#ifndef TALLY_LIBDB_AGGREGATE_STACK_TREE_H
#define TALLY_LIBDB_AGGREGATE_STACK_TREE_H

#include "libutil/base/intmap.h"

struct stack_tree {
	struct stack_node {
		uint32_t parent, label;
	} * nodes;
	uint32_t last;		/* the number of the newest node */
	struct intmap branches; /* from a parent and a label to a node */
};

/* Finds or adds the parent's child with this label.  0 if memory runs out. */
static inline uint32_t stack_tree_child(struct stack_tree *t, uint32_t parent, uint32_t label)
{
	uint32_t child = parent + 1;

	assert(parent <= t->last);
	if (parent < t->last && t->nodes[child].parent == parent && t->nodes[child].label == label)
		return child;
	if (!ARRAY_RESERVE(t->nodes, t->last + 1))
		return 0;
	if (parent < t->last)
		child = intmap_number(&t->branches, parent, label, t->last + 1);
	if (child > t->last)
		t->nodes[++t->last] = (struct stack_node){ parent, label };
	return child;
}

static inline void stack_tree_free(struct stack_tree *t)
{
	intmap_free(&t->branches);
	free(t->nodes);
	*t = (struct stack_tree){ 0 };
}

#endif
