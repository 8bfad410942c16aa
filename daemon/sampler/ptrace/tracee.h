/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Keeps a tree of threads traced, and running as they would alone.
 *
 * We do not detach, which would take a stop of every thread, the blocked ones too.  When the
 * collector exits or is killed, the kernel lets them all go without waking any.
 */
#ifndef TALLY_DAEMON_SAMPLER_PTRACE_TRACEE_H
#define TALLY_DAEMON_SAMPLER_PTRACE_TRACEE_H

#include "daemon/sampler/ptrace/restart.h"
#include "libutil/os/procfs.h"

struct tracee {
	struct hnode node;
	uint32_t tid, tgid;
	bool interrupted;     /* we have asked for a stop, and none has come since */
	bool job_stopped;     /* by a signal, as it would be alone */
	bool stop_pending;    /* without PTRACE_SEIZE, a SIGSTOP of ours is on its way */
	bool awaits_continue; /* after a signal that stops the job */
	bool in_call, has_first_argument; /* only where the entries of calls are traced */
	unsigned long first_argument;
	struct restart *restart;
	uint64_t deadline_ms;  /* for restart_begin() */
	uint64_t signalled_at; /* the pc at the last signal, whose EINTR has to stand... */
	uint64_t signalled_ms; /* ...and its time */
	uint32_t stops;	       /* each of which the kernel counts as a sleep */

	/* For the sampler. */
	int stat_fd; /* 0 if none is kept open */
	int clock;   /* from which cpu_ns was read */
	uint64_t cpu_ns;
	uint64_t unsampled_ns; /* used, but not charged to a sample yet */
	unsigned idle_ticks;
	uint32_t own_sleeps; /* those that are not our stops */
	struct proc_stat stat;
};

struct tracees {
	struct htable table;
	bool releasing;
	bool has_left_out; /* a 64-bit thread, which a 32-bit build cannot trace */
	bool seized;	   /* false before Linux 3.4 */

	/*
	 * on_stop() follows an interrupt.  At on_exit() the thread is still in /proc, unless
	 * another thread's exec has ended it.
	 */
	void *context;
	void (*on_birth)(void *context, struct tracee *t);
	/* A thread other than the first that calls exec takes its place, and reports no exit. */
	void (*on_exec)(void *context, struct tracee *t, bool replaces_first);
	void (*on_stop)(void *context, struct tracee *t, const struct regs *regs);
	void (*on_exit)(void *context, struct tracee *t);
};

/* NULL if the thread is not traced. */
struct tracee *tracees_find(const struct tracees *set, uint32_t tid);

/* Stops a child of our own, reads its registers and resumes it.  Returns 0 or -errno. */
int tracees_try(void);

/* Traces each thread of a process, and all that they start.  Returns 0 or -errno. */
int tracees_attach(struct tracees *set, uint32_t tgid);

/* Deals with every stop and exit that is waiting.  Returns whether there was any. */
bool tracees_serve(struct tracees *set);

/* Asks a running thread to stop for a moment.  t->stat must be fresh. */
void tracee_interrupt(struct tracees *set, struct tracee *t);

/* Without PTRACE_SEIZE, nothing tells us that a stopped job has been continued. */
void tracee_check_continued(const struct tracees *set, struct tracee *t);

/* Waits a little for what is under way, so that no thread is left in the middle of it. */
void tracees_release(struct tracees *set);

#endif
