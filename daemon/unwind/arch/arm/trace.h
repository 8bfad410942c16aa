/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Rules from the code alone: follows it from an address along some path to a return.  Any path will
 * do, as all must leave the stack as they found it.
 */
#ifndef TALLY_DAEMON_UNWIND_ARCH_ARM_TRACE_H
#define TALLY_DAEMON_UNWIND_ARCH_ARM_TRACE_H

#include "daemon/unwind/code.h"
#include "daemon/unwind/rule.h"

enum trace_result {
	TRACE_FOUND,
	TRACE_LOST,
	TRACE_IN_BODY,	   /* lost, as at an interpreter's dispatch, but it has its frame */
	TRACE_IN_PROLOGUE, /* lost, but the frame that a table would describe is yet to be made */
};

/* Unless it is "exact", the address follows a call. */
enum trace_result trace_find_rule(struct code *code, uint32_t address, bool thumb, bool exact,
				  struct rule *rule);

/* For a function that has its frame, and shows no way out: undoes the last prologue before it. */
bool trace_guess_rule(struct code *code, uint32_t address, bool thumb, struct rule *rule);

#endif
