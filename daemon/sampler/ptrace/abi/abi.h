/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What regs.c has to know of an architecture.  It includes one file of this folder, which gives:
 *
 *   PC, RESULT, NUMBER  the indexes in regs->word of the pc, and of a call's result and number
 *   ARGUMENTS           the same for a call's six arguments, as a list
 *   CALL_LENGTH(regs)   the length of the instruction that makes a call
 *   recognize()         regs_find_syscall(), once "call" has been filled from those registers
 *
 * and, where they apply:
 *
 *   NARROW_SIZE, NARROW_PC    the size of a 32-bit thread's registers, and the index of its pc
 *   OWN_SIZE                  the size of our own, where a kernel may have wider threads
 *   FAILED, FAILED_BIT(regs)  the register and the bit that mark a result as an error number
 *   LOSES_FIRST_ARGUMENT      see regs_first_argument_is_lost()
 *   ONE_AT_A_TIME             the indexes to read with PTRACE_PEEKUSER, at USER_INDEX(index)
 *   RESTART                   a register that has to be 0 for a call to be made again
 */
#ifndef TALLY_DAEMON_SAMPLER_PTRACE_ABI_ABI_H
#define TALLY_DAEMON_SAMPLER_PTRACE_ABI_ABI_H

#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "libutil/os/file.h"
#include "libutil/os/procfs.h"

struct regs {
	/* See regs_first_argument_is_lost().  NULL if it is not known. */
	const unsigned long *first_argument;
	unsigned long size; /* in bytes, which on some architectures tells a 32-bit thread */
	unsigned long word[64];
};

struct syscall_made {
	long number;
	unsigned long args[6];
};

/* ptrace(), with the kernel's own conventions.  Returns 0 or -errno. */
static inline int regs_ptrace(int request, uint32_t tid, uintptr_t address, uintptr_t data)
{
	return syscall(SYS_ptrace, (long)request, (long)tid, address, data) < 0 ? -errno : 0;
}

/* Whether the code before the pc is this instruction. */
static inline bool follows(uint32_t tid, unsigned long pc, const void *instruction, size_t size)
{
	unsigned long word;

	return regs_ptrace(PTRACE_PEEKTEXT, tid, pc - size, (uintptr_t)&word) == 0 &&
	       memcmp(&word, instruction, size) == 0;
}

/* The number and the first argument, where the registers no longer have them. */
static inline bool ask_proc(uint32_t tid, struct syscall_made *call)
{
	char text[256], *end;

	file_read_text(procfs_path(tid, "syscall").text, text, sizeof(text));
	call->number = strtol(text, &end, 10);
	call->args[0] = strtoul(end, NULL, 16);
	return end != text && call->number >= 0;
}

#endif
