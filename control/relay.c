/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "control/relay.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "libutil/os/file.h"

#define WITNESS_WAIT_NS 5000000

static sigset_t only(int number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	return set;
}

void relay_block_signals(void)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
}

/*
 * A signal that was sent to the whole process group has reached the command already, and must not
 * be passed on.  siginfo does not say how a signal was sent, so we keep a child in the group, the
 * witness.  It blocks all signals, and answers on request whether a given one is pending.
 */
static _Noreturn void be_witness(int fd)
{
	const struct timespec patience = { .tv_nsec = WITNESS_WAIT_NS };
	unsigned char number;

	/* A signal that is sent to us by name, as pkill does, must not reach the witness too. */
	prctl(PR_SET_NAME, "witness");
	memset(program_invocation_name, ' ', strlen(program_invocation_name));
	file_close_all(0, fd);
	while (read(fd, &number, 1) == 1) {
		sigset_t set = only(number);

		number = sigtimedwait(&set, NULL, &patience) > 0;
		send(fd, &number, 1, MSG_NOSIGNAL);
	}
	_exit(0);
}

void relay_open(struct relay *r, pid_t command)
{
	int ends[2];

	*r = (struct relay){ .command = command, .to_witness = -1 };
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return;
	r->witness = fork();
	close(ends[r->witness != 0]);
	if (r->witness == 0)
		be_witness(ends[1]);
	r->to_witness = ends[0];
}

static bool went_to_group(const struct relay *r, int number)
{
	unsigned char byte = (unsigned char)number;

	return send(r->to_witness, &byte, 1, MSG_NOSIGNAL) == 1 &&
	       read(r->to_witness, &byte, 1) == 1 && byte;
}

/*
 * Whether the signal concerns this process alone: a child's change, a CPU limit or a closed pipe.
 */
static bool is_ours(const siginfo_t *info)
{
	bool by_kernel = info->si_code > 0;

	return by_kernel ? info->si_signo == SIGCHLD || info->si_signo == SIGXCPU
			 : info->si_pid == getpid();
}

/* A shell sees the job stop when we do, which has to be when the command does. */
static void stop_with_command(struct relay *r)
{
	int number = r->command_stopped_by;
	sigset_t set = only(number);

	r->was_asked_to_stop = false;
	raise(number);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	sigprocmask(SIG_BLOCK, &set, NULL);
}

void relay_next(struct relay *r)
{
	siginfo_t info;
	sigset_t all;
	int number;

	if (r->was_asked_to_stop && r->command_stopped_by)
		stop_with_command(r);
	sigfillset(&all);
	number = sigwaitinfo(&all, &info);
	if (number < 0 || is_ours(&info))
		return;
	if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU || number == SIGCONT)
		r->was_asked_to_stop = number != SIGCONT;
	if ((went_to_group(r, number) && getpgid(r->command) == getpgrp()) ||
	    (info.si_code <= 0 && info.si_pid == r->command))
		return;
	if (info.si_code == SI_QUEUE)
		sigqueue(r->command, number, info.si_value);
	else
		kill(r->command, number);
}

void relay_close(struct relay *r)
{
	if (r->to_witness >= 0)
		close(r->to_witness);
	if (r->witness > 0) {
		kill(r->witness, SIGKILL);
		waitpid(r->witness, NULL, 0);
	}
}
