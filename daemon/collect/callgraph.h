/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts together the stack of a sample that has been counted, kernel side and user side. */
#ifndef TALLY_DAEMON_COLLECT_CALLGRAPH_H
#define TALLY_DAEMON_COLLECT_CALLGRAPH_H

#include "daemon/collect/holes.h"
#include "daemon/collect/store.h"
#include "daemon/collect/watchers.h"
#include "daemon/images/kernel/kernel.h"
#include "daemon/script/script.h"
#include "daemon/tasks/jitmaps.h"
#include "daemon/unwind/walk.h"
#include "libutil/config/settings.h"

struct callgraph {
	struct store *store;
	struct kernel *kernel;
	struct jitmaps *jitmaps;
	struct htable *images;
	struct watchers *watchers;
	size_t depth;	    /* 0 if no stacks are recorded */
	uint64_t novelties; /* samples that met a new function of a script, or missed one */
	uint32_t own_tgid;
	bool frame_pointers_only;
	struct frame *frames; /* with room for those of a script too */
	struct native_frame *natives;
	size_t in_kernel; /* how many of those are the leaf and the kernel's */
	struct rules rules;
	struct holes holes;
	struct scripts scripts;
};

/*
 * Set the first five fields first.  False if memory runs out; callgraph_free() is safe in any case.
 */
bool callgraph_init(struct callgraph *g, const struct settings *settings);
void callgraph_free(struct callgraph *g);

/* The stack lasts until callgraph_release(), which has to come before the next walk. */
void callgraph_walk(struct callgraph *g, const struct sample *s, struct thread *thread,
		    struct frame leaf, struct batch_stack *out);
void callgraph_release(const struct callgraph *g, const struct batch_stack *stack);

/* "leaf" is where the sample was counted, under that tag. */
void callgraph_count(struct callgraph *g, const struct sample *s, struct thread *thread,
		     uint32_t tag, struct frame leaf);

#endif
