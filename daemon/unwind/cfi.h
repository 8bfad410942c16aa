/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns DWARF's call frame information (CFI) for one address into a rule. */
#ifndef TALLY_DAEMON_UNWIND_CFI_H
#define TALLY_DAEMON_UNWIND_CFI_H

#include "daemon/unwind/arch.h"

/* False if no table covers the address.  Where one is beyond us, the rule says nothing. */
bool cfi_find_rule(struct code *code, const struct arch *arch, uint64_t address, bool exact,
		   struct rule *rule);

#endif
