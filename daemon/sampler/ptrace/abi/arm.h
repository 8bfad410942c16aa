/* SPDX-License-Identifier: GPL-2.0-or-later */
/* 32-bit ARM, with the EABI. */
#ifndef TALLY_DAEMON_SAMPLER_PTRACE_ABI_ARM_H
#define TALLY_DAEMON_SAMPLER_PTRACE_ABI_ARM_H

#include "daemon/sampler/ptrace/abi/abi.h"

#define PC 15
#define RESULT 0
#define NUMBER 7
#define STATUS 16
#define ORIGINAL_FIRST 17
#define ARGUMENTS 0, 1, 2, 3, 4, 5
#define OWN_SIZE 72
#define THUMB_BIT 0x20
#define CALL_LENGTH(regs) ((regs)->word[STATUS] & THUMB_BIT ? 2U : 4U)

static inline bool recognize(uint32_t tid, const struct regs *regs, struct syscall_made *call)
{
	const uint16_t thumb = 0xdf00;
	const uint32_t arm = 0xef000000;

	/* An interrupt leaves -1 there. */
	call->args[0] = regs->word[ORIGINAL_FIRST];
	return call->args[0] != ~0UL &&
	       follows(tid, regs->word[PC], CALL_LENGTH(regs) == 2 ? (const void *)&thumb : &arm,
		       CALL_LENGTH(regs));
}

#endif
