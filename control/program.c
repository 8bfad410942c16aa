/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "control/program.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "control/launch.h"
#include "libutil/os/file.h"
#include "libutil/os/log.h"

static sigset_t inherited_mask;

void program_start(const char *name, const char *argv0)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGPIPE);
	sigprocmask(SIG_BLOCK, &set, &inherited_mask);
	log_as(name);
	file_reserve_standard_fds();
	launch_set_argv0(argv0);
}

void program_restore_signals(void)
{
	sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
}

int program_finish(int result, const struct errmsg *err, int status)
{
	int number = WTERMSIG(status);
	sigset_t set;

	if (result != LAUNCH_ALREADY_LOGGED)
		log_result(result, err);
	if (!WIFSIGNALED(status))
		return status ? WEXITSTATUS(status) : result < 0;
	/* If there is to be a core dump, it is the command's. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	sigemptyset(&set);
	sigaddset(&set, number);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	raise(number);
	return 128 + number;
}
