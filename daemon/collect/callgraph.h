/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts together the stack of a sample that has been counted, kernel side and user side. */
#ifndef TALLY_DAEMON_COLLECT_CALLGRAPH_H
#define TALLY_DAEMON_COLLECT_CALLGRAPH_H

#include "daemon/unwind/walk.h"
#include "libutil/config/settings.h"

struct collector;
struct sample;
struct thread;

struct callgraph {
	size_t depth; /* 0 if no stacks are recorded */
	bool frame_pointers_only;
	struct frame *frames;
	struct rules rules;
};

/* False if memory runs out.  callgraph_free() is safe on a zeroed one. */
bool callgraph_init(struct callgraph *g, const struct settings *settings);
void callgraph_free(struct callgraph *g);

/* "leaf" is where the sample was counted, under that context. */
void callgraph_count(struct collector *c, const struct sample *s, struct thread *thread,
		     uint32_t context, struct frame leaf);

#endif
