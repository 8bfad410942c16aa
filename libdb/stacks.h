/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Blocks of stacks: for one stretch of time, a tree whose roots say whose the samples are, and
 * whose other nodes are frames.  Each sample in it is also in the counts of its innermost frame's
 * image.
 *
 * A payload is a stamp; the number of places, and each with its offsets; and then runs of nodes.
 * The offsets of all places are numbered from 0 as they come, and so are the nodes.
 */
#ifndef TALLY_LIBDB_STACKS_H
#define TALLY_LIBDB_STACKS_H

#include "libdb/format/counts.h"

#define DB_MAX_DEPTH 1024

/* These numbers are stored in sessions. */
enum db_stack_end {
	DB_STACK_WHOLE,	   /* it reaches the entry of its process or thread */
	DB_STACK_CUT,	   /* the next caller could not be found */
	DB_STACK_TOO_DEEP, /* there were more callers than --callgraph asks for */
	DB_STACK_ENDS,
};

/* Writing.  A place is an image and, for anonymous code, an encoded owner with the region. */
void db_stacks_add_place(struct buf *out, uint64_t image_key, struct cursor region,
			 size_t offset_count);

/* Its offsets follow, rising, each as a varint less the one before. */

void db_stacks_add_root(struct buf *out, const struct db_group *group, enum db_stack_end end);

/*
 * A run is nodes of which each is the child of the one before.  The first one's parent is "back"
 * nodes before it.  The numbers of their offsets follow as varints, and then the last one's count.
 */
void db_stacks_add_run(struct buf *out, size_t back, size_t length);

/* Reading.  A reader that wants only the places leaves the other functions out. */
struct db_stacks_reader {
	void *context;
	void (*place)(void *context, uint64_t image_key, const struct db_owner *region);
	void (*offset)(void *context, uint64_t offset); /* in the last place */
	void (*root)(void *context, const struct db_counts *group, enum db_stack_end end);
	/* The numbers are known to be in range, and no path is longer than DB_MAX_DEPTH frames. */
	void (*node)(void *context, size_t parent, size_t offset_number, uint64_t count);
};

/* Takes a payload after its stamp.  Returns 0, -EILSEQ or -ENOMEM. */
int db_stacks_read(struct cursor in, const struct db_stacks_reader *reader);

#endif
