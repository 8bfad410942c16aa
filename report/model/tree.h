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

struct tree_node {
	struct hnode node;
	struct tree_node *parent;
	struct tree_node **children;
	size_t child_count;
	const char *name;
	const struct function *function; /* NULL for a program, a thread, an image or a mark */
	uint64_t self[TREE_SIDES], total[TREE_SIDES];
};

enum tree_shape {
	TREE_TOP_DOWN, /* under programs and threads, if there are several */
	TREE_BOTTOM_UP,
};

struct tree {
	struct tree_node root;
	struct htable table;
	struct stack stack;
};

/* Refuses a profile of several events, which do not add up. */
int tree_check(const struct profile *p, struct errmsg *err);

/* With no stacks in the profile, a path is application, image if that is another, and function. */
void tree_build(struct tree *t, const struct profile *p, enum tree_shape shape,
		enum demangle_mode demangle);

/* Whether two functions of one name are taken as one.  Either may be NULL. */
bool tree_is_same_image(const struct function *a, const struct function *b);

/* Children are by name until this puts the largest first. */
void tree_sort_by_total(struct tree *t);
void tree_free(struct tree *t);

#endif
