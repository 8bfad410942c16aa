/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "control/actions.h"

#include <signal.h>

#include "control/launch.h"
#include "control/status.h"
#include "libdb/session/client.h"
#include "libutil/os/clock.h"
#include "libutil/os/file.h"
#include "libutil/os/log.h"

#define LOCK_WAIT_MS 10000
#define EXIT_WAIT_MS 2000

struct job {
	struct orders *orders;
	const struct config *config;
	struct session session; /* its directory may not exist */
	struct client_answer answer;
	bool started; /* a collector with these settings */
	struct errmsg *err;
};

static int request(struct job *job, enum control_op op)
{
	return client_request(&job->session, op, op == CONTROL_SAVE ? job->orders->save_name : NULL,
			      &job->answer, job->err);
}

static int dump(struct job *job)
{
	int result = request(job, CONTROL_DUMP);
	bool died =
		job->session.dir >= 0 && faccessat(job->session.dir, SESSION_LOCK, F_OK, 0) == 0;

	if (result != 0)
		return result;
	return errmsg_set(job->err, -ESRCH,
			  "no collector is running for %s%s; start one with tallyctl --start",
			  job->session.path,
			  died ? " (the last one died, and what it had written is safe)" : "");
}

/* Having no collector is no error here, as scripts stop and shut down without checking first. */
static int if_running(struct job *job, enum control_op op, const char *done)
{
	int result = request(job, op);

	if (result >= 0)
		fprintf(stderr, "%s\n", result ? done : "Daemon not running");
	return result;
}

static int stop(struct job *job)
{
	return if_running(job, CONTROL_STOP, "Stopping profiling.");
}

static bool is_alive(pid_t pid)
{
	char path[32], stat[64];

	snprintf(path, sizeof(path), "/proc/%d/stat", (int)pid);
	return file_read_text(path, stat, sizeof(stat)) == 0 && !strstr(stat, ") Z ");
}

static int shut_down(struct job *job)
{
	int result = if_running(job, CONTROL_SHUTDOWN, "Daemon stopped.");

	/* It has let go of the session, and needs a moment more to exit. */
	for (uint64_t end = clock_ms() + EXIT_WAIT_MS;
	     result > 0 && is_alive(job->answer.pid) && clock_ms() < end;)
		clock_sleep_ms(1);
	return result;
}

/*
 * Saves or resets the session: through the collector if one is running, and otherwise under the
 * session's lock.  Returns 0 if there was nothing to change.
 */
static int change_samples(struct job *job, enum control_op op)
{
	for (uint64_t end = clock_ms() + LOCK_WAIT_MS;; clock_sleep_ms(10)) {
		int result = request(job, op);

		if (result != 0 || job->session.dir < 0)
			return result;
		result = session_lock(&job->session, SESSION_TOOL, job->err);
		if (result == 0 && op == CONTROL_SAVE)
			return session_save(&job->session, job->orders->save_name, job->err);
		if (result == 0)
			return session_reset(&job->session, job->err);
		if (result != -EBUSY || clock_ms() > end)
			return result;
	}
}

static int save(struct job *job)
{
	int result = change_samples(job, CONTROL_SAVE);

	if (result == 0)
		log_line("there are no samples in %s to save", job->session.path);
	else if (result > 0)
		log_line("saved; reports read it as session:%s", job->orders->save_name);
	return result;
}

static int reset(struct job *job)
{
	return change_samples(job, CONTROL_RESET);
}

/* Commands that start a collector take turns, so that the later ones find it running. */
static int take_turn(struct job *job)
{
	int result = 0;

	if (job->session.dir < 0)
		result = session_open(&job->session, job->config->session_dir, true, job->err);
	if (result == 0)
		file_take_turn(job->session.dir);
	return result;
}

/* Returns 1 if a collector was running already. */
static int start_collector(struct job *job, enum control_op op)
{
	int result = request(job, op);

	if (result == 0 && (result = take_turn(job)) == 0)
		result = request(job, op);
	for (size_t i = 0; result > 0 && i < job->orders->arguments.count; i++)
		if (strcmp(job->orders->arguments.items[i], "--append") != 0)
			log_line(
				"warning: %s is ignored, as the collector was running already; add "
				"--shutdown",
				job->orders->arguments.items[i]);
	if (result != 0)
		return result;
	if (op != CONTROL_START && !strlist_add(&job->orders->arguments, "--paused"))
		return errmsg_nomem(job->err);
	result = launch_run(job->config, &job->orders->arguments, job->err);
	job->started = result == 0;
	if (job->started)
		fputs("Daemon started.\n", stderr);
	return result;
}

static int start_daemon(struct job *job)
{
	return orders_have(job->orders, ACTION_START) ? 0 : start_collector(job, CONTROL_STATUS);
}

static int start(struct job *job)
{
	int result = start_collector(job, CONTROL_START);

	if (result >= 0)
		fputs("Profiler running.\n", stderr);
	return result;
}

static int init(struct job *job)
{
	return launch_ask(job->config, "--init", job->err);
}

static int deinit(struct job *job)
{
	int result = shut_down(job);

	return result < 0 ? result : launch_ask(job->config, "--deinit", job->err);
}

static int status(struct job *job)
{
	return status_print(job->config, &job->session, job->orders->json, job->err);
}

static int perform(struct job *job, enum action action)
{
	static int (*const steps[ACTION_COUNT])(struct job *) = {
		[ACTION_INIT] = init,	  [ACTION_DUMP] = dump,
		[ACTION_STOP] = stop,	  [ACTION_SHUTDOWN] = shut_down,
		[ACTION_SAVE] = save,	  [ACTION_RESET] = reset,
		[ACTION_START] = start,	  [ACTION_START_DAEMON] = start_daemon,
		[ACTION_DEINIT] = deinit, [ACTION_STATUS] = status,
	};
	int result = session_open(&job->session, job->config->session_dir, false, job->err);

	if (result == 0 || result == -ENOENT)
		result = steps[action](job);
	session_close(&job->session);
	return MIN(result, 0);
}

static int check_start(struct job *job)
{
	struct strlist *arguments = &job->orders->arguments;
	int result;

	if (!strlist_add(arguments, "--would-start"))
		return errmsg_nomem(job->err);
	result = launch_run(job->config, arguments, job->err);
	free(arguments->items[--arguments->count]);
	return result;
}

/*
 * Finds out, before anything is changed, whether a running collector would refuse --start.  If it
 * is sampling already, that request has no effect, and so serves as the check.
 */
static int check_resume(struct job *job)
{
	int result;

	session_open(&job->session, job->config->session_dir, false, job->err);
	result = request(job, CONTROL_STATUS);
	if (result > 0 && job->answer.reply.sampling && !orders_have(job->orders, ACTION_STOP))
		result = request(job, CONTROL_START);
	session_close(&job->session);
	return MIN(result, 0);
}

static int check_settings(struct job *job)
{
	int result = launch_ask(job->config, "--validate", job->err);

	if (result < 0 || !settings_given(&job->config->settings, SETTING_SESSION_DIR))
		return result;
	result = session_open(&job->session, job->config->session_dir, true, job->err);
	if (result == 0 && faccessat(job->session.dir, ".", W_OK, 0) < 0)
		result = errmsg_file(job->err, -errno, "cannot write to the session directory %s",
				     job->session.path);
	session_close(&job->session);
	return result;
}

static int store_settings(struct job *job)
{
	const char *dir = job->config->session_dir, *former = job->config->former_dir;
	int result = config_store(job->config, job->err);

	if (result < 0)
		return result;
	if (job->orders->settings_changed && !job->started && session_collector_in(dir))
		log_line("the running collector keeps its old settings; apply the new ones with "
			 "tallyctl --shutdown --start");
	if (former && strcmp(former, dir) != 0 && session_collector_in(former))
		log_line("a collector is still running for %s; give --session-dir to reach it",
			 former);
	return 0;
}

int actions_perform(struct orders *orders, const struct config *config, struct errmsg *err)
{
	struct job job = { .orders = orders, .config = config, .err = err };
	bool changes_first = orders->actions & ((1U << ACTION_START_DAEMON) - 1);
	bool fresh_start = orders_start(orders) && (orders_have(orders, ACTION_SHUTDOWN) ||
						    !session_collector_in(config->session_dir));
	int result = 0;

	/* A new collector checks the settings, but too late for the actions that precede it. */
	if (fresh_start && changes_first)
		result = check_start(&job);
	else if (!fresh_start && orders->store_settings)
		result = check_settings(&job);
	if (result == 0 && !fresh_start && changes_first && orders_have(orders, ACTION_START))
		result = check_resume(&job);
	for (enum action action = 0; result == 0 && action < ACTION_COUNT; action++)
		if (orders_have(orders, action))
			result = perform(&job, action);
	return result == 0 && orders->store_settings ? store_settings(&job) : result;
}
