/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What MIPS, PowerPC and RISC-V share.  Routers' binaries seldom have tables, so a rule is found
 * by running the code on a model: forwards to a return, or else through the function's prologue.
 */
#ifndef TALLY_DAEMON_UNWIND_ARCH_RISC_RISC_H
#define TALLY_DAEMON_UNWIND_ARCH_RISC_RISC_H

#include "daemon/unwind/arch.h"
#include "daemon/unwind/model.h"

struct risc_instruction {
	uint64_t address;

	/* Set by run(), in one that is otherwise zeroed. */
	unsigned size;
	enum risc_flow {
		RISC_NEXT,
		RISC_CALL,
		RISC_BRANCH,	/* to "target" */
		RISC_JUMP,	/* to "destination": a return, a switch or a tail call */
		RISC_TAIL_CALL, /* by a register that only those use */
		RISC_END,	/* nothing can be said of what comes next */
	} flow;
	bool is_conditional;
	bool has_delay_slot, is_likely; /* if likely, the slot runs only when it branches */
	uint64_t target;
	struct term destination;
};

struct risc_set {
	uint8_t sp, link;
	uint8_t frame_pointers[2]; /* the registers that a compiler may reach a frame by */
	uint8_t alignment;	   /* of instructions */
	uint32_t preserved;	   /* the registers that a call leaves alone, as a mask */
	bool has_back_chain;	   /* see powerpc.c */

	/* Any register that the instruction sets in a way that the model cannot hold is unknown. */
	void (*run)(struct code *code, struct risc_instruction *in, struct model *m);
};

/* False if the code does not show where the caller is. */
bool risc_find_rule(const struct risc_set *set, struct code *code, uint64_t address, bool exact,
		    struct rule *rule);

/* Undoes on the model what the prologue before a call did.  False if there is none to be found. */
bool risc_undo_prologue(const struct risc_set *set, struct code *code, uint64_t call,
			struct model *m);

static inline struct risc_instruction risc_run(const struct risc_set *set, struct code *code,
					       uint64_t address, struct model *m)
{
	struct risc_instruction in = { .address = address };

	set->run(code, &in, m);
	return in;
}

static inline void risc_branch(struct risc_instruction *in, int64_t distance, bool is_conditional)
{
	in->flow = RISC_BRANCH;
	in->target = in->address + (uint64_t)distance;
	in->is_conditional = is_conditional;
}

/* to = left + right, of which either may be the constant. */
static inline void risc_add(struct model *m, unsigned to, unsigned left, unsigned right)
{
	if (m->reg[left].base == MODEL_CONSTANT)
		model_add(m, to, right, m->reg[left], false);
	else
		model_add(m, to, left, m->reg[right], false);
}

static inline struct term risc_or(struct term term, uint32_t bits)
{
	return term.base == MODEL_CONSTANT ? model_constant(term.offset | bits)
	       : bits			   ? MODEL_UNKNOWN
					   : term;
}

#endif
