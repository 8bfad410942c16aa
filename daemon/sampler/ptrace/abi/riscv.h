/* SPDX-License-Identifier: GPL-2.0-or-later */
/* RISC-V. */
#ifndef TALLY_DAEMON_SAMPLER_PTRACE_ABI_RISCV_H
#define TALLY_DAEMON_SAMPLER_PTRACE_ABI_RISCV_H

#include "daemon/sampler/ptrace/abi/abi.h"

#define PC 0
#define RESULT 10
#define NUMBER 17
#define ARGUMENTS 10, 11, 12, 13, 14, 15
#define CALL_LENGTH(regs) 4

static inline bool recognize(uint32_t tid, const struct regs *regs, struct syscall_made *call)
{
	return follows(tid, regs->word[PC], "\x73\x00\x00\x00", 4) && ask_proc(tid, call);
}

#endif
