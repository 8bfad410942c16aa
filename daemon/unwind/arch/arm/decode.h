/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs one ARM or Thumb instruction on the model.  Only those are known that prologues and
 * epilogues are made of.  The rest can be ignored: a function undoes what they do to the registers
 * that its caller cares about.
 */
#ifndef TALLY_DAEMON_UNWIND_ARCH_ARM_DECODE_H
#define TALLY_DAEMON_UNWIND_ARCH_ARM_DECODE_H

#include "daemon/unwind/arch/arm/registers.h"
#include "daemon/unwind/code.h"

#define DECODE_ALWAYS 14

struct instruction {
	uint32_t address;
	bool thumb;

	/* Set by decode_run(). */
	uint32_t size;
	unsigned condition;
	enum flow {
		FLOW_NEXT,
		FLOW_CALL,
		FLOW_BRANCH, /* to "target" */
		FLOW_MAY_BRANCH,
		FLOW_JUMP,	/* to what the model has for the pc */
		FLOW_TAIL_CALL, /* a jump that only stubs and veneers make */
		FLOW_IF_THEN,	/* "target" has the conditions of the next instructions */
		FLOW_END,	/* nothing can be said of what comes next */
	} flow;
	uint32_t target;
};

/* Acts as if its condition held. */
void decode_run(struct code *code, struct instruction *in, struct model *m);

#endif
