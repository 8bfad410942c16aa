/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/ptrace/tracee.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "libutil/os/clock.h"
#include "libutil/os/log.h"

/* From Linux 3.4, which old C libraries do not know. */
#define SEIZE 0x4206
#define INTERRUPT 0x4207
#define LISTEN 0x4208
#define EVENT_STOP 128

#define OPTIONS                                                                                    \
	(PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC |     \
	 PTRACE_O_TRACESYSGOOD)
#define SYSCALL_STOP (SIGTRAP | 0x80)
#define BIT(signal) (UINT64_C(1) << ((signal)-1))
#define HARMLESS (BIT(SIGCHLD) | BIT(SIGCONT) | BIT(SIGURG) | BIT(SIGWINCH)) /* by default */
#define STOPPING (BIT(SIGSTOP) | BIT(SIGTSTP) | BIT(SIGTTIN) | BIT(SIGTTOU))

#define HANDLER_MS 20
#define STOPS_AT_A_TIME 256
#define RELEASE_MS 2000

struct tracee *tracees_find(const struct tracees *set, uint32_t tid)
{
	htable_for_each_match(node, &set->table, hash_mix(tid))
		if (container_of(node, struct tracee, node)->tid == tid)
			return container_of(node, struct tracee, node);
	return NULL;
}

static struct tracee *add(struct tracees *set, uint32_t tid, uint32_t tgid)
{
	struct tracee *t = calloc(1, sizeof(*t));

	if (!t)
		return NULL;
	t->tid = tid;
	t->tgid = tgid ? tgid : tid;
	t->stop_pending = !set->seized;
	htable_insert(&set->table, &t->node, hash_mix(tid));
	set->on_birth(set->context, t);
	return t;
}

static void free_tracee(struct hnode *node)
{
	struct tracee *t = container_of(node, struct tracee, node);

	if (t->stat_fd > 0)
		close(t->stat_fd);
	free(t->restart);
	free(t);
}

static void forget(struct tracees *set, struct tracee *t)
{
	if (!t)
		return;
	set->on_exit(set->context, t);
	htable_remove(&set->table, &t->node);
	free_tracee(&t->node);
}

/* Serves until no thread is in the middle of something of ours, or for RELEASE_MS. */
static void serve_until_quiet(struct tracees *set)
{
	uint64_t deadline = clock_ms() + RELEASE_MS;

	for (;; clock_sleep_ms(1)) {
		bool busy = false;

		tracees_serve(set);
		htable_for_each(node, &set->table) {
			const struct tracee *t = container_of(node, struct tracee, node);

			busy |= (t->interrupted && !t->in_call) || t->stop_pending || t->restart;
		}
		if (!busy || clock_ms() > deadline)
			return;
	}
}

/* Before Linux 3.1, PTRACE_SEIZE fails as any request for an untraced thread does: with ESRCH. */
static int seize_or_attach(struct tracees *set, uint32_t tid)
{
	int result = set->seized ? regs_ptrace(SEIZE, tid, 0, OPTIONS) : -EIO;

	if ((result == -EIO || result == -EINVAL || result == -ESRCH) &&
	    !(set->seized && set->table.count)) {
		result = regs_ptrace(PTRACE_ATTACH, tid, 0, 0);
		set->seized &= result < 0;
	}
	return result;
}

static int attach_thread(struct tracees *set, uint32_t tid, uint32_t tgid)
{
	int result = seize_or_attach(set, tid);

	return result < 0 ? result : add(set, tid, tgid) ? 0 : -ENOMEM;
}

int tracees_try(void)
{
	struct tracees set = { .seized = true };
	pid_t child = fork();
	struct proc_stat stat;
	struct regs regs;
	int result;

	if (child < 0)
		return -errno;
	if (child == 0) {
		clock_sleep_ms(5 * RELEASE_MS); /* in case its parent dies first */
		_exit(0);
	}
	result = seize_or_attach(&set, (uint32_t)child);
	if (result == 0 && set.seized)
		result = regs_ptrace(INTERRUPT, (uint32_t)child, 0, 0);
	if (result == 0 && (waitpid(child, NULL, __WALL) < 0 || !regs_get((uint32_t)child, &regs)))
		result = -EIO;
	/* On ARM, late releases of Linux 2.6.32 report success here and leave the child stopped. */
	if (result == 0 && (result = regs_ptrace(PTRACE_CONT, (uint32_t)child, 0, 0)) == 0 &&
	    procfs_read_stat((uint32_t)child, &stat) && tolower((unsigned char)stat.state) == 't')
		result = -EIO;
	kill(child, SIGKILL);
	waitpid(child, NULL, __WALL);
	return result;
}

int tracees_attach(struct tracees *set, uint32_t tgid)
{
	int failure = -ESRCH;
	bool has_any = false;

	set->seized |= !set->table.count;
	/* A thread that we have not reached yet may start another. */
	for (bool again = true; again;) {
		uint32_t *tids;
		size_t count;

		again = false;
		procfs_list(tgid, &tids, &count);
		for (size_t i = 0; i < count; i++) {
			int result = tracees_find(set, tids[i]) ? -EEXIST
								: attach_thread(set, tids[i], tgid);

			again |= result == 0;
			has_any |= result == 0 || result == -EEXIST;
			failure = result < 0 ? result : failure;
		}
		free(tids);
		/* Until its first stop, a thread that was attached the old way has no options. */
		if (!set->seized && again)
			serve_until_quiet(set);
	}
	return has_any ? 0 : failure;
}

void tracee_interrupt(struct tracees *set, struct tracee *t)
{
	/* Should we be killed, a SIGURG in flight is harmless, and a SIGSTOP is not. */
	bool urgent_is_free = !((t->stat.blocked | t->stat.caught) & BIT(SIGURG));

	if (t->interrupted || t->restart || t->job_stopped || t->stop_pending)
		return;
	if (set->seized) {
		t->interrupted = t->in_call || regs_ptrace(INTERRUPT, t->tid, 0, 0) == 0;
		return;
	}
	t->interrupted =
		syscall(SYS_tgkill, t->tgid, t->tid, urgent_is_free ? SIGURG : SIGSTOP) == 0;
	t->stop_pending = t->interrupted && !urgent_is_free;
}

void tracee_check_continued(const struct tracees *set, struct tracee *t)
{
	struct proc_signals signals;

	if (!set->seized && t->job_stopped && procfs_read_signals(t->tid, &signals) &&
	    (signals.pending & BIT(SIGCONT))) {
		t->job_stopped = false;
		regs_ptrace(PTRACE_CONT, t->tid, 0, 0);
	}
}

static void take_exec(struct tracees *set, struct tracee *t)
{
	size_t count = set->table.count;

	for (bool again = true; again;) {
		again = false;
		htable_for_each(node, &set->table) {
			struct tracee *other = container_of(node, struct tracee, node);

			again = other != t && other->tgid == t->tgid;
			if (again) {
				t->stops = other->stops;
				t->own_sleeps = other->own_sleeps;
				forget(set, other);
				break;
			}
		}
	}
	free(t->restart);
	t->restart = NULL;
	set->on_exec(set->context, t, set->table.count < count);
}

/* Whether it is within an instruction of where a signal has just been delivered. */
static bool is_back_from_handler(const struct tracee *t, const struct regs *regs)
{
	return regs_pc(regs) - t->signalled_at + 4 <= 8 &&
	       clock_ms() - t->signalled_ms < HANDLER_MS;
}

/* Restarts a broken call, unless a signal of the program's own would have broken it anyway. */
static void hide_stop(const struct tracees *set, struct tracee *t, const struct regs *regs,
		      bool may_recur)
{
	long result = regs_result(regs);
	struct proc_signals signals;

	if (set->releasing && result > 0)
		return;
	if (REGS_MISTAKE_SIGRETURN && is_back_from_handler(t, regs))
		return;
	if (result == -EINTR && procfs_read_signals(t->tid, &signals) &&
	    (signals.pending & ~signals.blocked & signals.caught))
		return;
	t->restart =
		restart_begin(t->tid, regs, may_recur && !set->releasing ? &t->deadline_ms : NULL);
}

/* Returns the signal to pass on: 0 for one of ours, or -1 to leave the thread stopped. */
static int take_signal(struct tracees *set, struct tracee *t, int number, const struct regs *regs)
{
	struct proc_signals signals = { .caught = ~UINT64_C(0) };
	siginfo_t info;

	/* Without PTRACE_SEIZE, only this tells a stop of the whole job from the signal for it. */
	if (regs_ptrace(PTRACE_GETSIGINFO, t->tid, 0, (uintptr_t)&info) == -EINVAL) {
		t->job_stopped = true;
		return -1;
	}
	if (!set->seized && ((number == SIGSTOP && t->stop_pending) ||
			     (number == SIGURG && info.si_pid == getpid()))) {
		if (number == SIGSTOP) {
			t->stop_pending = false;
			regs_ptrace(PTRACE_SETOPTIONS, t->tid, 0, OPTIONS);
		}
		hide_stop(set, t, regs, false);
		return 0;
	}
	procfs_read_signals(t->tid, &signals);
	if ((signals.ignored | (HARMLESS & ~signals.caught)) & BIT(number) && !t->awaits_continue) {
		hide_stop(set, t, regs, true);
		return t->restart ? 0 : number;
	}
	t->signalled_at = regs_pc(regs);
	t->signalled_ms = clock_ms();
	t->deadline_ms = 0;
	/* A real stop breaks calls whether or not we are there. */
	t->awaits_continue = STOPPING & ~signals.caught & BIT(number);
	return number;
}

/* A stop that is wanted is put off until the call has returned. */
static void note_call(struct tracee *t)
{
	struct regs regs;

	t->in_call = regs_get(t->tid, &regs) && regs_at_entry(&regs, &t->first_argument);
	t->has_first_argument |= t->in_call;
	if (t->interrupted && !t->in_call)
		regs_ptrace(INTERRUPT, t->tid, 0, 0);
	regs_ptrace(PTRACE_SYSCALL, t->tid, 0, 0);
}

static void detach_too_wide(struct tracees *set, struct tracee *t, int pass_on)
{
	if (!set->has_left_out)
		log_line("a 32-bit collector cannot trace 64-bit programs or their children, "
			 "which are left out; use a 64-bit build");
	set->has_left_out = true;
	regs_ptrace(PTRACE_DETACH, t->tid, 0, (uintptr_t)pass_on);
	forget(set, t);
}

static void take_stop(struct tracees *set, struct tracee *t, int number, int event)
{
	struct regs regs;
	int pass_on = 0;

	t->stops++;
	if (number == SYSCALL_STOP && !t->restart) {
		note_call(t);
		return;
	}
	if (event == PTRACE_EVENT_EXEC) {
		take_exec(set, t);
	} else if (t->restart && number == SYSCALL_STOP) {
		t->restart = restart_step(t->tid, t->restart);
	} else if (t->restart) {
		restart_end(t->tid, t->restart);
		t->restart = NULL;
	}
	if (number != SYSCALL_STOP && regs_get(t->tid, &regs)) {
		if (regs_are_too_wide(&regs)) {
			detach_too_wide(set, t,
					event || (t->stop_pending && number == SIGSTOP) ? 0
											: number);
			return;
		}
		regs.first_argument = t->has_first_argument ? &t->first_argument : NULL;
		if (t->interrupted && event != PTRACE_EVENT_EXEC)
			set->on_stop(set->context, t, &regs);
		if (!event)
			pass_on = take_signal(set, t, number, &regs);
		else if (event == EVENT_STOP && number == SIGTRAP && !t->job_stopped)
			hide_stop(set, t, &regs, false);
	}
	t->interrupted = false;
	if (event == EVENT_STOP)
		t->job_stopped = number != SIGTRAP;
	if (set->seized && t->job_stopped)
		regs_ptrace(LISTEN, t->tid, 0, 0);
	else if (pass_on >= 0)
		regs_ptrace(t->restart || regs_first_argument_is_lost() ? PTRACE_SYSCALL
									: PTRACE_CONT,
			    t->tid, 0, (uintptr_t)pass_on);
}

/* Looks at the next report without taking it.  Returns its thread; 0 if there is none; or -1. */
static pid_t next_report(bool *has_exited)
{
	siginfo_t info = { 0 };

	*has_exited = false;
	/* Before Linux 4.7 this fails, and the last moments of threads go uncounted. */
	if (waitid(P_ALL, 0, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) < 0)
		return errno == EINVAL ? -1 : 0;
	*has_exited = info.si_code != CLD_TRAPPED && info.si_code != CLD_STOPPED;
	return info.si_pid;
}

bool tracees_serve(struct tracees *set)
{
	for (int i = 0; i < STOPS_AT_A_TIME; i++) {
		bool has_exited;
		pid_t tid = next_report(&has_exited);
		struct tracee *t;
		int status;

		if (tid > 0 && has_exited)
			forget(set, tracees_find(set, (uint32_t)tid));
		if (!tid || (tid = waitpid(tid, &status, WNOHANG | __WALL)) <= 0)
			return i > 0;
		t = tracees_find(set, (uint32_t)tid);
		if (!WIFSTOPPED(status)) {
			forget(set, t);
			continue;
		}
		if (t || (t = add(set, (uint32_t)tid, procfs_live_process((uint32_t)tid))))
			take_stop(set, t, WSTOPSIG(status), status >> 16);
		else
			regs_ptrace(PTRACE_DETACH, (uint32_t)tid, 0, 0);
	}
	return true;
}

void tracees_release(struct tracees *set)
{
	serve_until_quiet(set);
	/* A transfer that is still waiting has to come back short. */
	htable_for_each(node, &set->table) {
		struct tracee *t = container_of(node, struct tracee, node);

		if (t->restart && set->seized)
			regs_ptrace(INTERRUPT, t->tid, 0, 0);
		else if (t->restart)
			t->stop_pending = syscall(SYS_tgkill, t->tgid, t->tid, SIGSTOP) == 0;
	}
	set->releasing = true;
	serve_until_quiet(set);
	htable_clear(&set->table, free_tracee);
}
