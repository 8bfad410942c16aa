/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A profile in terms of the source, as compilers take it.  An instance of a function has a weight
 * for each of its lines, and an instance of its own for each call that was inlined in it.  Lines
 * count from the one that declares the function, so that a profile outlasts edits elsewhere.
 */
#ifndef TALLY_REPORT_OUTPUT_FEEDBACK_INSTANCES_H
#define TALLY_REPORT_OUTPUT_FEEDBACK_INSTANCES_H

#include "report/output/feedback/hits.h"

/* A discriminator tells apart the basic blocks of one line. */
struct position {
	uint32_t line, discriminator;
};

/* A line if it has no name, and otherwise an instance. */
struct node {
	struct node *parent;
	const char *name;
	struct position at; /* in the parent */

	/* That of a line's busiest instruction; or the sum over all of an instance's. */
	uint64_t weight;
	uint64_t entries;	/* the weight of its first block, for one that is not inlined */
	struct node **children; /* lines and then instances, each by position */
	size_t child_count, line_count;
};

struct instances {
	struct node root; /* whose children are the functions, the busiest first */
	struct intern_set nodes;
};

/* How a compiler reads the discriminators that it wrote. */
struct dialect {
	uint32_t (*discriminator)(uint32_t recorded);
	uint32_t (*copies)(uint32_t recorded); /* of the line that unrolling made; may be NULL */
};

/* Fills a zeroed one, from the binaries that have the debug information for it. */
void instances_build(struct instances *out, const struct profile *p, const struct dialect *dialect);
void instances_free(struct instances *instances);

/* The check for a format that is made of these. */
int instances_check(const struct profile *p, const struct view *view, struct errmsg *err);

#endif
