/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns a row of DWARF's call frame information (CFI) into a rule. */
#ifndef TALLY_DAEMON_UNWIND_CFI_H
#define TALLY_DAEMON_UNWIND_CFI_H

#include "daemon/unwind/arch.h"
#include "daemon/unwind/cfi_row.h"

/*
 * Fills a zeroed rule from the machine's row, or leaves it so if that is beyond us.  Returns
 * whether the row uses the pc, as a PLT's does, so that the rule holds for this address alone.
 */
bool cfi_make_rule(const struct cfi_machine *m, const struct arch *arch, uint64_t address,
		   struct rule *rule);

#endif
