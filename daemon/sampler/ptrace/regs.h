/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A stopped thread's registers.  An architecture is a file in abi/ and a row in regs.c. */
#ifndef TALLY_DAEMON_SAMPLER_PTRACE_REGS_H
#define TALLY_DAEMON_SAMPLER_PTRACE_REGS_H

#include "daemon/sampler/ptrace/abi/abi.h"

bool regs_are_supported(void);

/* These two fail unless the thread is stopped. */
bool regs_get(uint32_t tid, struct regs *regs);
bool regs_set(uint32_t tid, const struct regs *regs);

/* Whether they are a 64-bit thread's, which a 32-bit build must not interpret or set. */
bool regs_are_too_wide(const struct regs *regs);

uint64_t regs_pc(const struct regs *regs);

/* For the unwinder.  False where it does not know the architecture. */
struct registers;
bool regs_convert(const struct regs *regs, struct registers *out);

/* What a system call has returned, with errors as -errno. */
long regs_result(const struct regs *regs);
void regs_set_result(struct regs *regs, long result);

/*
 * On AArch64 a call's result overwrites its first argument, of which the kernel shows no copy.  So
 * a tracer has to stop at the entry of every call, to note it.  At a system-call stop the second of
 * these says whether it is such an entry, and gives the argument.
 */
bool regs_first_argument_is_lost(void);
bool regs_at_entry(const struct regs *regs, unsigned long *first_argument);

/* Whether the return from a signal handler can look like that from the call that it broke. */
#if defined(__x86_64__) || defined(__i386__)
#define REGS_MISTAKE_SIGRETURN false
#else
#define REGS_MISTAKE_SIGRETURN true
#endif

/* False if the thread's ABI is not ours, so that its calls can only be made again as they were. */
bool regs_is_native(const struct regs *regs);

/* At a stop for a signal: the system call that the thread is returning from, if there is one. */
bool regs_find_syscall(uint32_t tid, const struct regs *regs, struct syscall_made *call);

/* Changes the registers that it had there, so that it makes this call before it goes on. */
void regs_make_syscall(struct regs *regs, const struct syscall_made *call);

#endif
