/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * All stacks as one tree, for trees in text, folded stacks and flame graphs.  Nodes are told apart
 * by name and image, so the two sides of a differential share them.  CPUs are added up.
 */
#ifndef TALLY_REPORT_MODEL_TREE_H
#define TALLY_REPORT_MODEL_TREE_H

#include "report/model/stack.h"

enum {
	TREE_NEW,
	TREE_OLD, /* the baseline of a differential */
	TREE_SIDES
};

/* The tree is not stored: the paths are sorted, and a node is the run of those with one prefix. */
struct tree_node {
	const struct tree_path *first, *end;
	size_t prefix_size;
	const char *name;
	const struct function *function; /* NULL for a program, a thread, an image or a mark */
	uint64_t self[TREE_SIDES], total[TREE_SIDES];
};

enum tree_shape {
	TREE_TOP_DOWN, /* under programs and threads, if there are several */
	TREE_BOTTOM_UP,
};

/* The attributes of --by, in their order.  In a tree, their values come before the functions. */
struct grouping {
	unsigned attributes[DB_ATTRIBUTE_COUNT];
	size_t count;
};

struct tree {
	struct tree_node root;
	struct tree_path *paths;
	struct buf bytes; /* of all paths: the numbers of their labels, as varints */
	struct intern_set labels;
	struct stack stack;
};

/* Refuses a profile of several events, which do not add up. */
int tree_check(const struct profile *p, struct errmsg *err);

bool tree_has_several_programs(const struct profile *p);

/* With no stacks in the profile, a path is application, image if that is another, and function. */
void tree_build(struct tree *t, const struct profile *p, enum tree_shape shape,
		enum demangle_mode demangle, const struct grouping *by);

/* An attribute's value as a heading; interned. */
const char *tree_heading(const struct db_context *attributes, unsigned attribute);

/* A node's children, by name or with the largest first.  The caller frees *children. */
size_t tree_children(const struct tree *t, const struct tree_node *parent, bool by_total,
		     struct tree_node **children);
void tree_free(struct tree *t);

#endif
