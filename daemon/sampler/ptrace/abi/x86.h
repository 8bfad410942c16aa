/* SPDX-License-Identifier: GPL-2.0-or-later */
/* x86-64 and i386. */
#ifndef TALLY_DAEMON_SAMPLER_PTRACE_ABI_X86_H
#define TALLY_DAEMON_SAMPLER_PTRACE_ABI_X86_H

#include "daemon/sampler/ptrace/abi/abi.h"

#ifdef __x86_64__
#define PC 16
#define RESULT 10
#define NUMBER 10
#define ORIGINAL_NUMBER 15
#define ARGUMENTS 14, 13, 12, 7, 9, 8
#define NARROW_SIZE 68
#define NARROW_PC 12
#else
#define PC 12
#define RESULT 6
#define NUMBER 6
#define ORIGINAL_NUMBER 11
#define ARGUMENTS 0, 1, 2, 3, 4, 5
#define OWN_SIZE 68
#endif
#define CALL_LENGTH(regs) 2

static inline bool recognize(UNUSED uint32_t tid, const struct regs *regs,
			     struct syscall_made *call)
{
	call->number = (long)regs->word[ORIGINAL_NUMBER];
	return call->number >= 0;
}

#endif
