/* SPDX-License-Identifier: GPL-2.0-or-later */
/* operf, for OProfile's scripts: another way to say --run and --pid, with no stored settings. */

#include "control/follow.h"
#include "control/program.h"
#include "libutil/config/options.h"

#define PROGRAM "operf"

enum {
	PID = 1,
	SYSTEM_WIDE,
	APPEND,
	VERBOSE,
	THREADS,
	CPUS,
	CALLGRAPH,
	LAZY
};

static const struct poptOption options[] = {
	OPTIONS_VALUE("pid", 'p', PID, "PID", "sample a running process"),
	OPTIONS_FLAG("system-wide", 's', SYSTEM_WIDE, "sample the whole system, until Ctrl-C"),
	OPTIONS_VALUE("events", 'e', OPTION_SETTING + SETTING_EVENT, "SPECS",
		      "the events to sample"),
	OPTIONS_VALUE("vmlinux", 'k', OPTION_SETTING + SETTING_VMLINUX, "FILE",
		      "kernel names from this file"),
	OPTIONS_VALUE("session-dir", 'd', OPTION_SETTING + SETTING_SESSION_DIR, "DIR",
		      "instead of ./" CONFIG_OPERF_DIR),
	OPTIONS_FLAG("separate-thread", 't', THREADS, "keep threads apart"),
	OPTIONS_FLAG("separate-cpu", 'c', CPUS, "keep CPUs apart"),
	OPTIONS_FLAG("append", 'a', APPEND, "add to the current session"),
	OPTIONS_FLAG("callgraph", 'g', CALLGRAPH, "record call stacks"),
	OPTIONS_FLAG("lazy-conversion", 'l', LAZY, "accepted; there is nothing to convert"),
	OPTIONS_VALUE("verbose", 'V', VERBOSE, "TOPICS",
		      "log the collector's tables at each flush"),
	OPTIONS_FLAG("help", 'h', OPTION_HELP, "show this help"),
	OPTIONS_FLAG("usage", 'u', OPTION_USAGE, "list the options briefly"),
	OPTIONS_FLAG("version", 'v', OPTION_VERSION, "show the version"),
	POPT_TABLEEND
};

struct operf_options {
	struct config config;
	struct strlist arguments; /* for the collector */
	char *pid;
	bool system_wide;
};

static int take_option(void *state, int option, const char *argument, struct errmsg *err)
{
	struct operf_options *r = state;
	struct settings *settings = &r->config.settings;
	bool ok = true;

	if (option >= OPTION_SETTING)
		return options_set(settings, option, argument, err);
	switch (option) {
	case PID:
		free(r->pid);
		r->pid = strdup(argument);
		ok = r->pid;
		break;
	case SYSTEM_WIDE:
		r->system_wide = true;
		break;
	case APPEND:
	case VERBOSE:
		ok = strlist_add(&r->arguments, option == APPEND ? "--append" : "--verbose");
		break;
	case THREADS:
	case CPUS:
		settings->separate |= option == THREADS ? SEPARATE_THREAD : SEPARATE_CPU;
		break;
	case CALLGRAPH:
		settings->callgraph = SETTINGS_USUAL_DEPTH;
		settings->given |= 1U << SETTING_CALLGRAPH;
		break;
	default:
		break;
	}
	return ok ? 0 : errmsg_nomem(err);
}

static int follow(struct operf_options *r, const char *const *command, int *status,
		  struct errmsg *err)
{
	const char *dir = r->config.settings.session_dir;

	if (!!command + !!r->pid + r->system_wide != 1)
		return errmsg_set(err, -EINVAL,
				  "there must be one thing to sample; give a command, --pid or "
				  "--system-wide");
	r->config.session_dir = r->config.chosen_dir = config_session_dir(
		dir || getenv("TALLY_SESSION_DIR") ? dir : CONFIG_OPERF_DIR, err);
	if (!r->config.session_dir)
		return -EINVAL;
	if (command)
		return follow_command(&r->config, &r->arguments, command, 1, status, err);
	return follow_process(&r->config, &r->arguments, r->pid, err);
}

int main(int argc, char **argv)
{
	poptContext context = options_open(PROGRAM, argc, argv, options, POPT_CONTEXT_POSIXMEHARDER,
					   "[OPTION...] COMMAND... | --pid=PID | --system-wide");
	struct operf_options r = { 0 };
	struct errmsg err;
	int result, status = 0;

	program_start(PROGRAM, argv[0]);
	settings_set(&r.config.settings, SETTING_SEPARATE, "kernel", &err);
	result = options_parse(context, PROGRAM, take_option, &r, &err);
	if (result == 0)
		result = follow(&r, poptGetArgs(context), &status, &err);

	poptFreeContext(context);
	config_free(&r.config);
	strlist_free(&r.arguments);
	free(r.pid);
	return program_finish(result, &err, status);
}
