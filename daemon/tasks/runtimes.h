/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the files that a process maps say of the code that it generates.
 *
 * Unless it is told otherwise, Java's compiler uses the frame pointer as any other register.  What
 * is left in that often leads to a real frame further out, and so would hide the callers between.
 */
#ifndef TALLY_DAEMON_TASKS_RUNTIMES_H
#define TALLY_DAEMON_TASKS_RUNTIMES_H

#include "daemon/images/binary.h"

struct ancestor {
	uint32_t tgid; /* or 0 */
	uint64_t forked_at;
};

/* Of the code that a process generates; see also jitmaps.h. */
struct process_jit {
	uint64_t key;	/* 0 until it runs any */
	uint32_t index; /* where it was last found among the maps */
	bool has_new_dump, is_java, was_asked, omits_frame_pointers;
	struct ancestor ancestors[2]; /* with no exec between: the parent, and the first of all */
};

/* For each binary that a process maps.  Takes NULL. */
void runtimes_note_binary(struct process_jit *jit, const struct binary *binary);

/* Reads the options of a JVM the first time. */
bool runtimes_omits_frame_pointers(struct process_jit *jit, uint32_t tgid);

/* A JIT maps its jitdump, only so that profilers see it. */
bool runtimes_is_jitdump(const struct binary *binary);

#endif
