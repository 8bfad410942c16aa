/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Compiles .eh_frame, .debug_frame and an architecture's own tables into an unwind table. */
#ifndef TALLY_DAEMON_UNWIND_COMPILE_H
#define TALLY_DAEMON_UNWIND_COMPILE_H

#include "daemon/unwind/arch.h"

/* Takes time in proportion to the range.  False if memory runs out. */
bool compile_range(struct code *code, const struct arch *arch, uint64_t from, uint64_t to);

/*
 * Adds to a rule what the table has for an address, compiling only that row if it is missing, so
 * that a large binary never holds up a drain.  False if the address is not described.  Where its
 * description is beyond us, the rule says nothing.
 */
bool compile_find_rule(struct code *code, const struct arch *arch, uint64_t address, bool exact,
		       struct rule *rule);

#endif
