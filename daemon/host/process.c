/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/host/process.h"

#include <signal.h>
#include <sys/wait.h>

#include "libutil/os/file.h"
#include "libutil/os/log.h"
#include "libutil/os/path.h"
#include "libutil/os/procfs.h"

#define MAX_LOG_SIZE (32 << 10)

static int parent_pipe = -1;
static int signal_pipe[2] = { -1, -1 }, child_pipe[2] = { -1, -1 };

static _Noreturn void wait_for_start(pid_t child, int fd)
{
	int status = 0;
	char byte;

	if (read(fd, &byte, 1) == 1)
		_exit(0);
	waitpid(child, &status, 0);
	if (WIFSIGNALED(status))
		log_line("the collector was killed while starting: %s",
			 strsignal(WTERMSIG(status)));
	_exit(1);
}

int process_detach(struct errmsg *err)
{
	int ends[2];
	pid_t child;

	if (pipe2(ends, O_CLOEXEC) < 0 || (child = fork()) < 0)
		return errmsg_file(err, -errno, "cannot start the collector");
	if (child > 0) {
		close(ends[1]);
		wait_for_start(child, ends[0]);
	}
	close(ends[0]);
	parent_pipe = ends[1];
	/* A daemon that kept its starter's pipes open would keep their readers waiting. */
	file_close_all(STDERR_FILENO + 1, parent_pipe);
	setsid();
	return 0;
}

/* A root that holds nothing else has no /dev/null. */
static void silence(int fd)
{
	int null = open("/dev/null", O_RDWR);

	if (null < 0)
		null = open("/", O_RDONLY);
	if (null >= 0 && null != fd) {
		dup2(null, fd);
		close(null);
	}
}

void process_log_to(const struct session *session)
{
	struct stat st;
	int fd;

	if (fstatat(session->dir, SESSION_LOG, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
	    st.st_size > MAX_LOG_SIZE)
		renameat(session->dir, SESSION_LOG, session->dir, SESSION_LOG ".old");
	fd = path_open(session->dir, SESSION_LOG,
		       O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK, SESSION_FILE_MODE);
	if (fd < 0) {
		silence(STDERR_FILENO);
		return;
	}
	dup2(fd, STDERR_FILENO);
	close(fd);
	log_with_time();
}

static void send_byte(int fd)
{
	while (write(fd, "", 1) < 0 && errno == EINTR)
		continue;
}

void process_ready(int fd)
{
	if (fd >= 0 || parent_pipe >= 0) {
		silence(STDIN_FILENO);
		silence(STDOUT_FILENO);
	}
	if (fd >= 0)
		send_byte(fd);
	if (parent_pipe >= 0) {
		send_byte(parent_pipe);
		close(parent_pipe);
	}
}

static void on_signal(int number)
{
	int saved_errno = errno;

	send_byte(number == SIGCHLD ? child_pipe[1] : signal_pipe[1]);
	errno = saved_errno;
}

int process_catch_children(void)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };

	if (pipe2(child_pipe, O_CLOEXEC | O_NONBLOCK) < 0)
		return -errno;
	sigaction(SIGCHLD, &action, NULL);
	return child_pipe[0];
}

int process_catch_signals(void)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
	sigset_t none;

	if (pipe2(signal_pipe, O_CLOEXEC | O_NONBLOCK) < 0)
		return -errno;
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGINT, &action, NULL);
	/* Scripts send SIGHUP to make a collector reopen its files, which this one does unasked. */
	signal(SIGHUP, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	return signal_pipe[0];
}
