/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the size of an x86-64 function's frame from its prologue. */
#ifndef TALLY_DAEMON_UNWIND_ARCH_X86_FRAME_H
#define TALLY_DAEMON_UNWIND_ARCH_X86_FRAME_H

#include "daemon/unwind/arch.h"

/* Answers RULE_FIXED_FRAME.  The rule stays empty if the frame's size may vary. */
void x86_frame_find_rule(struct code *code, uint64_t address, struct rule *rule);

#endif
