/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * For an interrupted function that has no table: follows its code to a return, or to the setting up
 * of a frame.  That tells a prologue, an epilogue and a leaf from a body that has a frame pointer.
 */
#ifndef TALLY_DAEMON_UNWIND_ARCH_X86_TRACE_H
#define TALLY_DAEMON_UNWIND_ARCH_X86_TRACE_H

#include "daemon/unwind/arch.h"

enum x86_trace {
	X86_TRACE_LOST,
	X86_TRACE_IN_BODY, /* the way out leads through a call or the frame pointer */
	X86_TRACE_FOUND,   /* and the rule is filled */
};

enum x86_trace x86_trace_find_rule(struct code *code, const struct arch *arch, uint64_t address,
				   struct rule *rule);

#endif
