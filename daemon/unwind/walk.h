/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Walks a user stack from a sample's registers and a copy of its memory.
 *
 * No frame is made up: an address counts as a caller only if it is in mapped code and, where that
 * code can be read, just after a call.  At the first that is not, the stack is cut short.
 */
#ifndef TALLY_DAEMON_UNWIND_WALK_H
#define TALLY_DAEMON_UNWIND_WALK_H

#include "daemon/unwind/rules.h"
#include "libdb/aggregate/stacks.h"

/* More of a frame than is recorded. */
struct native_frame {
	uint64_t pc, address; /* the second is within the call, for a return address */
	uint64_t sp;	      /* or 0 if that is not known */
	unsigned question;
};

struct walk {
	struct rules *rules;
	struct maps *maps;
	uint32_t tid;
	uint64_t time;
	bool frame_pointers_only; /* but for the interrupted function, which may have none yet */
	bool jit_omits_frame_pointers;
	bool is_of_wait; /* and not of a sample on the CPU */

	struct frame *frames;
	struct native_frame *natives; /* one beside each of the user's frames */
	size_t count, limit;

	/* Why it was cut short. */
	uint64_t missed; /* an address that the copy did not have; or 0 */
	bool ended_in_jit;
};

/*
 * Adds the frame of a pc, and gives its rule as rules_find() does.  NULL if the stack ends without
 * another caller, and then *end says how.
 */
const struct rule *walk_add(struct walk *w, uint64_t pc, uint64_t sp, unsigned question,
			    enum db_stack_end *end);

/* Adds frames, starting with that of the registers' pc. */
enum db_stack_end walk_registers(struct walk *w, const struct callers *callers);

/* Adds those of the chain, where the kernel has given nothing else. */
enum db_stack_end walk_chain(struct walk *w, const struct callers *callers);

#endif
