/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "control/launch.h"

#include <signal.h>
#include <sys/wait.h>

#include "libutil/os/file.h"
#include "libutil/os/log.h"
#include "libutil/os/path.h"

#define EXACT_SETTINGS "--no-stored-settings"
#define MAX_COMMAND_LINE (1 << 20)

static const char *our_name = "";
static bool is_multicall;

void launch_set_argv0(const char *argv0)
{
	our_name = argv0;
}

void launch_use_own_file(void)
{
	is_multicall = true;
}

static char *own_file(void)
{
	char *self = path_read_link("/proc/self/exe");

	if (!self) {
		char *found = path_find_command(our_name);

		self = path_resolve(found ? found : our_name);
		free(found);
	}
	return self;
}

static char *find_tallyd(struct errmsg *err)
{
	static const char *const places[] = { "tallyd", "../sbin/tallyd", "../bin/tallyd",
					      "../../../bin/tallyd" };
	char *self = own_file(), *dir, *path = NULL;

	if (self && is_multicall)
		return self;
	dir = self ? path_dir(self) : NULL;
	free(self);
	for (size_t i = 0; dir && !path && i < ARRAY_SIZE(places); i++) {
		path = path_join(dir, places[i]);
		if (path && access(path, X_OK) < 0) {
			free(path);
			path = NULL;
		}
	}
	if (!path)
		errmsg_set(err, 0, "cannot find tallyd in %s; install it beside tallyctl",
			   dir ? dir : "our folder");
	free(dir);
	return path;
}

bool launch_add_option(struct strlist *arguments, const char *option, const char *value)
{
	struct buf text = { 0 };

	buf_printf(&text, "--%s=%s", option, value);
	return strlist_take(arguments, buf_take(&text));
}

static bool add_settings(struct strlist *argv, const struct config *config)
{
	struct buf value = { 0 };
	bool ok = strlist_add(argv, EXACT_SETTINGS) &&
		  launch_add_option(argv, settings_table[SETTING_SESSION_DIR].option,
				    config->session_dir);

	for (enum setting_id id = 0; ok && id < SETTING_COUNT; id++) {
		if (id == SETTING_SESSION_DIR || !settings_given(&config->settings, id))
			continue;
		buf_clear(&value);
		settings_format(&config->settings, id, &value);
		ok = launch_add_option(argv, settings_table[id].option, buf_text(&value)) &&
		     !value.failed;
	}
	buf_clear(&value);
	settings_format_imported(&config->settings, &value);
	ok = ok && launch_add_option(argv, "imported", buf_text(&value));
	buf_free(&value);
	return ok;
}

bool launch_recall(pid_t pid, struct settings *settings)
{
	struct buf line = { 0 };
	struct errmsg ignored;
	bool exact = false;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/cmdline", (int)pid);
	file_read(AT_FDCWD, path, MAX_COMMAND_LINE, &line);
	buf_add_byte(&line, 0);
	for (const char *word = buf_text(&line); !line.failed && *word; word += strlen(word) + 1) {
		exact |= strcmp(word, EXACT_SETTINGS) == 0;
		for (enum setting_id id = 0; exact && id < SETTING_COUNT; id++) {
			const char *option = settings_table[id].option;
			size_t length = strlen(option);

			if (word[1] && strncmp(word + 2, option, length) == 0 &&
			    word[2 + length] == '=')
				settings_set(settings, id, word + 3 + length, &ignored);
		}
	}
	buf_free(&line);
	return exact;
}

static _Noreturn void become_tallyd(char **argv, int keep)
{
	static char name[] = "tallyd";
	const char *path = argv[0];

	/* The terminal's signals are for the command, and the collector has to outlast it. */
	if (keep >= 0) {
		setsid();
		fcntl(keep, F_SETFD, 0);
	}
	if (is_multicall)
		argv[0] = name;
	execv(path, argv);
	log_line("cannot run %s: %s; install Tally again", path, strerror(errno));
	_exit(1);
}

pid_t launch_start(const struct config *config, const struct strlist *arguments, int keep,
		   struct errmsg *err)
{
	struct strlist argv = { 0 };
	char *tallyd = find_tallyd(err);
	pid_t pid;
	bool ok;

	if (!tallyd)
		return -ENOENT;
	ok = strlist_take(&argv, tallyd) && add_settings(&argv, config);
	for (size_t i = 0; ok && i < arguments->count; i++)
		ok = strlist_add(&argv, arguments->items[i]);
	if (ok && ARRAY_RESERVE(argv.items, argv.count)) {
		argv.items[argv.count] = NULL;
		fflush(NULL);
		signal(SIGCHLD, SIG_DFL);
		pid = fork();
		if (pid == 0)
			become_tallyd(argv.items, keep);
		if (pid < 0)
			pid = errmsg_file(err, -errno, "cannot start tallyd");
	} else {
		pid = errmsg_nomem(err);
	}
	strlist_free(&argv);
	return pid;
}

int launch_wait(pid_t pid, struct errmsg *err)
{
	int status = 0;

	while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
		continue;
	return launch_explain(status, err);
}

int launch_explain(int status, struct errmsg *err)
{
	if (WIFSIGNALED(status) && WTERMSIG(status) != SIGPIPE)
		return errmsg_set(err, -EINTR,
				  "the collector was killed (%s); the session has what it had "
				  "written by then",
				  strsignal(WTERMSIG(status)));
	return status ? LAUNCH_ALREADY_LOGGED : 0;
}

int launch_run(const struct config *config, const struct strlist *arguments, struct errmsg *err)
{
	pid_t pid = launch_start(config, arguments, -1, err);

	return pid < 0 ? pid : launch_wait(pid, err);
}

int launch_ask(const struct config *config, const char *argument, struct errmsg *err)
{
	struct strlist arguments = { 0 };
	int result = strlist_add(&arguments, argument) ? launch_run(config, &arguments, err)
						       : errmsg_nomem(err);

	strlist_free(&arguments);
	return result;
}
