/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Restarts the system calls that tracing breaks.
 *
 * We interrupt only threads that are running, but one may be running in the kernel; and a traced
 * thread is woken even by signals that it ignores.  The kernel restarts most calls by itself.
 * A call that it fails with EINTR is made again.  One that it cuts short, such as a large write to
 * a pipe, is followed by calls for the rest, and the thread gets the sum as its result.
 */
#ifndef TALLY_DAEMON_SAMPLER_PTRACE_RESTART_H
#define TALLY_DAEMON_SAMPLER_PTRACE_RESTART_H

#include "daemon/sampler/ptrace/regs.h"

/* A transfer that is being finished, or a wait that is being made again. */
struct restart {
	bool entered;			 /* the call under way has had its first stop */
	const struct transfer *transfer; /* NULL for a wait */
	unsigned long done, asked;	 /* bytes so far, and in the call under way */
	uint64_t *deadline_ms;
	struct syscall_made call;
	struct regs regs; /* as the first call left them */
};

/*
 * At a stop that the thread would not have had alone.  Returns NULL if it can simply go on.
 * Otherwise it must be resumed with PTRACE_SYSCALL, and each stop given to one of the two below.
 *
 * Where the stop may come again and again, deadline_ms keeps an epoll_wait() from starting its
 * timeout afresh each time.  It is 0 between calls.  Otherwise it is NULL.
 */
struct restart *restart_begin(uint32_t tid, const struct regs *regs, uint64_t *deadline_ms);

/* At a system-call stop.  Returns NULL, having freed r, once the thread can simply go on. */
struct restart *restart_step(uint32_t tid, struct restart *r);

/* At any other stop: accepts what has been done, and frees r. */
void restart_end(uint32_t tid, struct restart *r);

#endif
