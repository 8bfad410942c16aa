/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adds the functions of a script to a stack that passes through its interpreter. */
#ifndef TALLY_DAEMON_SCRIPT_SCRIPT_H
#define TALLY_DAEMON_SCRIPT_SCRIPT_H

#include "daemon/script/edges.h"
#include "libutil/ipc/stats.h"

struct scripts {
	struct reading reading;
	struct edges *edges;
	uint64_t read_at, read_late_at; /* the times of the last such samples */
};

/*
 * A stack may gain up to "depth" frames.  "memory" is for what is known of functions.  False if
 * memory runs out; scripts_free() is safe in any case.
 */
bool scripts_init(struct scripts *s, struct htable *images, size_t depth, size_t memory);
void scripts_free(struct scripts *s);

/*
 * For a walk that has its native frames, of which those from "first_native" on are the user's.
 * Each new frame has a reference to its image, and a name that lasts until the next call.  It may
 * change *end.  Returns the statistic that the sample counts in, or STAT_COUNT if it ran no script.
 */
enum stat_id scripts_add_frames(struct scripts *s, struct walk *w, size_t first_native,
				struct thread *thread, const struct callers *callers,
				enum db_stack_end *end);

#endif
