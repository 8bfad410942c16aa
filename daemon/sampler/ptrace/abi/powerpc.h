/* SPDX-License-Identifier: GPL-2.0-or-later */
/* PowerPC, of either width. */
#ifndef TALLY_DAEMON_SAMPLER_PTRACE_ABI_POWERPC_H
#define TALLY_DAEMON_SAMPLER_PTRACE_ABI_POWERPC_H

#include "daemon/sampler/ptrace/abi/abi.h"

#define PC 32
#define RESULT 3
#define NUMBER 0
#define ORIGINAL_FIRST 34
#define FAILED 38
#define TRAP 40
#define ARGUMENTS 3, 4, 5, 6, 7, 8
#define CALL_LENGTH(regs) 4
#ifdef __powerpc64__
#define NARROW_SIZE 192
#define NARROW_PC 32
#endif

/* The newer "scv" returns -errno like everyone else. */
#define FAILED_BIT(regs) (((regs)->word[TRAP] & 0xfff0) == 0xc00 ? 0x10000000UL : 0)

static inline bool recognize(UNUSED uint32_t tid, const struct regs *regs,
			     struct syscall_made *call)
{
	call->args[0] = regs->word[ORIGINAL_FIRST];
	return FAILED_BIT(regs) || (regs->word[TRAP] & 0xfff0) == 0x3000;
}

#endif
