/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "control/follow.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "control/launch.h"
#include "control/program.h"
#include "control/relay.h"
#include "libdb/session/session.h"
#include "libutil/os/file.h"
#include "libutil/os/log.h"
#include "libutil/os/path.h"

/* What shells give for a command that cannot be run. */
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

/* prctl() options from Linux 3.4, which old C libraries do not define.  Both are optional. */
#define SET_CHILD_SUBREAPER 36
#define SET_PTRACER 0x59616d61

/*
 * The lifeline is a socket to the collector, which sends a byte on it once it has started, and
 * exits when our end closes.
 */
struct collector {
	pid_t pid;
	int lifeline;
	int status; /* once it has been reaped, and pid is 0 */
};

static int start_collector(struct collector *c, const struct config *config,
			   struct strlist *arguments, struct errmsg *err)
{
	char number[16], byte;
	int ends[2], result;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return errmsg_file(err, -errno, "cannot start the collector");
	snprintf(number, sizeof(number), "%d", ends[1]);
	if (strlist_add(arguments, "--foreground") &&
	    launch_add_option(arguments, "lifeline", number))
		c->pid = launch_start(config, arguments, ends[1], err);
	else
		c->pid = errmsg_nomem(err);
	close(ends[1]);
	c->lifeline = ends[0];
	if (c->pid > 0 && read(c->lifeline, &byte, 1) == 1)
		return 0;
	close(c->lifeline);
	result = c->pid < 0 ? c->pid : launch_wait(c->pid, err);
	return result < 0 ? result : LAUNCH_ALREADY_LOGGED;
}

static const char *report_command(const char *session_dir)
{
	if (!FULL_BUILD)
		return "tallyctl --report";
	return strcmp(path_base(session_dir), CONFIG_OPERF_DIR) == 0 ? "opreport -l"
								     : "tallyreport -l";
}

static void summarize(const struct config *config)
{
	const char *dir = config->session_dir;
	struct buf filter = { 0 };
	bool surprising;
	struct session session;
	struct errmsg ignored;
	struct stats totals = { 0 };

	if (session_open(&session, dir, false, &ignored) == 0 &&
	    session_totals(&session, &totals, &ignored) == 0)
		log_line("%" PRIu64 " samples recorded, %" PRIu64 " filtered and %" PRIu64
			 " lost in %s; see them with %s%s",
			 totals.n[STAT_RECORDED], totals.n[STAT_FILTERED], stats_lost(&totals), dir,
			 report_command(dir),
			 FULL_BUILD && totals.n[STAT_WAITS] ? " --time=wall" : "");
	if (totals.n[STAT_STACKS_DROPPED] + totals.n[STAT_SCRIPTS_MISSED] >
	    totals.n[STAT_RECORDED] / 2)
		log_line("warning: most samples lack their stacks or scripts; lower --frequency");
	strlist_join(&config->settings.images, &filter);
	/* Any program has a few samples in the kernel and in libraries, which are meant to go. */
	surprising = config->stored_filter && totals.n[STAT_FILTERED] > totals.n[STAT_TAKEN] / 10;
	if (totals.n[STAT_FILTERED] && filter.size)
		log_line("%sthe %simage filter (%s) dropped %" PRIu64 " of %" PRIu64
			 " samples; --image=all records everything",
			 surprising ? "warning: " : "", config->stored_filter ? "stored " : "",
			 buf_text(&filter), totals.n[STAT_FILTERED], totals.n[STAT_TAKEN]);
	buf_free(&filter);
	session_close(&session);
}

static int end_collector(struct collector *c, struct errmsg *err)
{
	close(c->lifeline);
	return c->pid ? launch_wait(c->pid, err) : launch_explain(c->status, err);
}

static sigset_t block_signals(void)
{
	static const int numbers[] = { SIGCHLD, SIGHUP,	 SIGINT,  SIGQUIT, SIGTERM,
				       SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaddset(&set, numbers[i]);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return set;
}

static bool has_exited(pid_t pid)
{
	siginfo_t info = { 0 };

	return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 ||
	       info.si_pid == pid;
}

int follow_process(const struct config *config, struct strlist *arguments, const char *pid,
		   struct errmsg *err)
{
	sigset_t signals = block_signals();
	struct collector collector = { 0 };
	int result, number = SIGCHLD;

	if (!(pid ? launch_add_option(arguments, "pid", pid) : strlist_add(arguments, "--fresh")))
		return errmsg_nomem(err);
	result = start_collector(&collector, config, arguments, err);
	if (result < 0)
		return result;
	if (isatty(STDERR_FILENO))
		log_line("sampling; press Ctrl-C to stop");
	while ((number < 0 || number == SIGCHLD || number == SIGWINCH) &&
	       !has_exited(collector.pid))
		number = sigwaitinfo(&signals, NULL);
	if ((result = end_collector(&collector, err)) == 0)
		summarize(config);
	return result;
}

int follow_import(const struct config *config, const struct strlist *arguments, struct errmsg *err)
{
	int result = launch_run(config, arguments, err);

	if (result == 0)
		summarize(config);
	return result;
}

/*
 * In the child.  Writes a byte to "gate" once it can be traced, and waits for one back, which means
 * that the collector is ready.  If the socket closes instead, it exits without running the command.
 */
static _Noreturn void become_command(const char *const *command, int gate)
{
	char byte;

	program_restore_signals();

	/* Where Yama allows only ancestors to trace, the collector is our parent's other child. */
	prctl(SET_PTRACER, getppid());
	if (write(gate, "", 1) != 1 || read(gate, &byte, 1) != 1)
		_exit(0);
	execvp(command[0], (char *const *)(uintptr_t)command);
	log_line("cannot run %s: %s", command[0], strerror(errno));
	_exit(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static int wait_for_command(pid_t pid, struct collector *collector)
{
	struct relay relay;
	int status = 0;
	pid_t changed;

	relay_open(&relay, pid);
	/* We also reap the orphans that we adopt. */
	while ((changed = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) >= 0) {
		bool has_ended = WIFEXITED(status) || WIFSIGNALED(status);

		if (!changed) {
			relay_next(&relay);
		} else if (changed == pid && has_ended) {
			break;
		} else if (changed == pid) {
			relay.command_stopped_by = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
		} else if (changed == collector->pid && has_ended) {
			collector->status = status;
			collector->pid = 0;
		}
	}
	relay_close(&relay);
	return status;
}

/* An exec also fails for want of the interpreter that a script names. */
static bool lacks_interpreter(const char *path, struct errmsg *err)
{
	char head[256], *name = head + 2;

	if (file_read_text(path, head, sizeof(head)) < 0 || strncmp(head, "#!", 2) != 0)
		return false;
	name += strspn(name, " \t");
	name[strcspn(name, " \t\n")] = 0;
	return *name && access(name, F_OK) < 0 &&
	       errmsg_set(err, -ENOENT,
			  "cannot run %s: there is no interpreter %s; correct its first line", path,
			  name);
}

/*
 * This runs before the collector starts, so that a mistyped command does not replace the session.
 */
static int check_command(const char *name, int *status, struct errmsg *err)
{
	char *path = path_find_command(name);
	int error = errno;
	bool found = path, broken = found && lacks_interpreter(path, err);

	free(path);
	if (found && !broken)
		return 0;
	*status = (!found && error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN) << 8;
	if (broken)
		return -ENOENT;
	return errmsg_set(err, -error,
			  "cannot run '%s': %s; check its name, its permissions and PATH", name,
			  error == ENOENT ? "command not found" : strerror(error));
}

static int run_once(const struct config *config, struct strlist *arguments,
		    const char *const *command, bool is_last, int *status, struct errmsg *err)
{
	struct collector collector = { 0 };
	size_t given = arguments->count;
	int gate[2], result;
	char number[16];
	pid_t child;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) < 0 || (child = fork()) < 0)
		return errmsg_file(err, -errno, "cannot start %s", command[0]);
	if (child == 0) {
		close(gate[1]);
		become_command(command, gate[0]);
	}
	close(gate[0]);
	relay_block_signals();
	/* The streams are the command's now, and close when it closes them. */
	if (is_last) {
		close(STDIN_FILENO);
		close(STDOUT_FILENO);
		file_reserve_standard_fds();
	}
	recv(gate[1], number, 1, 0);
	snprintf(number, sizeof(number), "%d", (int)child);
	result = launch_add_option(arguments, "command", number)
			 ? start_collector(&collector, config, arguments, err)
			 : errmsg_nomem(err);
	if (result == 0)
		send(gate[1], "", 1, MSG_NOSIGNAL);
	close(gate[1]);
	while (arguments->count > given)
		free(arguments->items[--arguments->count]);
	*status = wait_for_command(child, &collector);
	return result < 0 ? result : end_collector(&collector, err);
}

int follow_command(const struct config *config, struct strlist *arguments,
		   const char *const *command, unsigned runs, int *status, struct errmsg *err)
{
	int result = check_command(command[0], status, err), last = 0;

	/*
	 * Adopt the command's orphans, so that a sampler can still recognise them by their parent.
	 */
	prctl(SET_CHILD_SUBREAPER, 1);
	for (unsigned run = 1; result == 0 && run <= runs && !WIFSIGNALED(last); run++) {
		result = run == 2 && !strlist_add(arguments, "--repeated")
				 ? errmsg_nomem(err)
				 : run_once(config, arguments, command, run == runs, &last, err);
		if (last && runs > 1)
			log_line("warning: run %u has failed", run);
		*status = *status && !WIFSIGNALED(last) ? *status : last;
	}
	if (result == 0)
		summarize(config);
	return result;
}
