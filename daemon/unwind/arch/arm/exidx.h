/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Rules from .ARM.exidx and .ARM.extab, the tables of ARM's exception-handling ABI. */
#ifndef TALLY_DAEMON_UNWIND_ARCH_ARM_EXIDX_H
#define TALLY_DAEMON_UNWIND_ARCH_ARM_EXIDX_H

#include "daemon/unwind/code.h"
#include "daemon/unwind/rule.h"

/* The rule holds once the function's prologue has run, and until its epilogue begins. */
bool exidx_find_rule(struct code *code, uint64_t address, uint64_t *end, struct rule *rule);

#endif
