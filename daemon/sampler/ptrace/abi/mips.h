/* SPDX-License-Identifier: GPL-2.0-or-later */
/* MIPS.  The indexes are those of PTRACE_PEEKUSER, but that the pc's has to fit in regs->word. */
#ifndef TALLY_DAEMON_SAMPLER_PTRACE_ABI_MIPS_H
#define TALLY_DAEMON_SAMPLER_PTRACE_ABI_MIPS_H

#include "daemon/sampler/ptrace/abi/abi.h"

#define PC 63
#define RESULT 2
#define NUMBER 2
#define FAILED 7
#define RESTART 0
#define SAVED_FOURTH 26
#define ARGUMENTS 4, 5, 6, 7, 8, 9
#define CALL_LENGTH(regs) 4
#define FAILED_BIT(regs) 1UL
#define FOR_UNWINDING 17, 29, 30, 31
#define ONE_AT_A_TIME RESTART, RESULT, ARGUMENTS, SAVED_FOURTH, FOR_UNWINDING, PC
#define USER_INDEX(index) ((index) == PC ? 64U : (index))

static inline bool recognize(uint32_t tid, const struct regs *regs, struct syscall_made *call)
{
	const uint32_t instruction = 0xc;

	call->args[3] = regs->word[SAVED_FOURTH];
	/* The number is kept only for a call that has failed. */
	call->number = (long)regs->word[RESTART];
	return follows(tid, regs->word[PC], &instruction, 4) &&
	       (call->number || ask_proc(tid, call));
}

#endif
