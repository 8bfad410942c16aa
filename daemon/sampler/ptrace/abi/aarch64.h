/* SPDX-License-Identifier: GPL-2.0-or-later */
/* AArch64. */
#ifndef TALLY_DAEMON_SAMPLER_PTRACE_ABI_AARCH64_H
#define TALLY_DAEMON_SAMPLER_PTRACE_ABI_AARCH64_H

#include "daemon/sampler/ptrace/abi/abi.h"

#define PC 32
#define RESULT 0
#define NUMBER 8
#define ARGUMENTS 0, 1, 2, 3, 4, 5
#define NARROW_SIZE 72
#define NARROW_PC 15
#define CALL_LENGTH(regs) 4
#define LOSES_FIRST_ARGUMENT

static inline bool recognize(uint32_t tid, const struct regs *regs, struct syscall_made *call)
{
	call->args[0] = regs->first_argument ? *regs->first_argument : 0;
	return regs->first_argument && follows(tid, regs->word[PC], "\x01\x00\x00\xd4", 4);
}

#endif
