/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Go on x86-64.  Its DWARF says nothing of frame pointers, nor of where a goroutine begins. */
#ifndef TALLY_DAEMON_UNWIND_ARCH_X86_GO_H
#define TALLY_DAEMON_UNWIND_ARCH_X86_GO_H

#include "daemon/unwind/arch.h"

/* False if the address is in no Go function. */
bool go_find_rule(struct code *code, uint64_t address, bool exact, struct rule *rule);

#endif
