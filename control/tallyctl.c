/* SPDX-License-Identifier: GPL-2.0-or-later */
/* tallyctl, the control tool: its command line. */
#include "control/tallyctl.h"

#include "control/actions.h"
#include "control/follow.h"
#include "control/launch.h"
#include "control/program.h"
#include "control/report.h"
#include "control/top.h"
#include "libutil/base/number.h"
#include "libutil/config/options.h"
#include "libutil/os/log.h"

#define PROGRAM "tallyctl"
#define MAX_REPEAT 10000

/* An action's option is ACTION plus the action. */
enum {
	SETUP = 1,
	RUN,
	PID,
	PROCESS,
	CGROUP,
	CHILDREN,
	REPEAT,
	APPEND,
	DURATION,
	REPLAY,
	VERBOSE,
	FORMAT,
	LIST_EVENTS,
	CHECK,
	TOP,
	REPORT,
	IMPORT,
	ACTION
};

struct ctl_options {
	struct settings given;
	struct orders orders;
	unsigned flags; /* a bit for each of the options below ACTION */
	uint64_t duration_ms, repeat;
};

static bool has(const struct ctl_options *r, int option)
{
	return r->flags >> option & 1;
}

static int keep_text(char **field, const char *text, struct errmsg *err)
{
	free(*field);
	*field = strdup(text);
	return *field ? 0 : errmsg_nomem(err);
}

/* For the options that are the collector's to carry out. */
static int pass_on(struct ctl_options *r, const char *option, const char *value, struct errmsg *err)
{
	struct strlist *arguments = &r->orders.arguments;
	bool ok = value ? launch_add_option(arguments, option + 2, value)
			: strlist_add(arguments, option);

	return ok ? 0 : errmsg_nomem(err);
}

static int take_option(void *state, int option, const char *argument, struct errmsg *err)
{
	struct ctl_options *r = state;

	if (option >= OPTION_SETTING)
		return options_set(&r->given, option, argument, err);
	if (option >= ACTION)
		r->orders.actions |= 1U << (option - ACTION);
	else
		r->flags |= 1U << option;
	switch (option) {
	case ACTION + ACTION_SAVE:
		return session_check_name(argument, err) < 0
			       ? -EINVAL
			       : keep_text(&r->orders.save_name, argument, err);
	case PID:
		return pass_on(r, "--pid", argument, err);
	case PROCESS:
		return pass_on(r, "--process", argument, err);
	case CGROUP:
		return pass_on(r, "--cgroup", argument, err);
	case CHILDREN:
		return pass_on(r, "--children", NULL, err);
	case REPEAT:
		return number_parse_range("number of runs", argument, 1, MAX_REPEAT, &r->repeat,
					  err);
	case APPEND:
		return pass_on(r, "--append", NULL, err);
	case VERBOSE:
		return pass_on(r, "--verbose", NULL, err);
	case DURATION:
		return number_parse_duration("duration", argument, &r->duration_ms, err) < 0
			       ? -EINVAL
			       : pass_on(r, "--duration", argument, err);
	case REPLAY:
		return pass_on(r, "--replay", argument, err);
	case IMPORT:
		if (!FULL_BUILD)
			return errmsg_set(
				err, -ENOTSUP,
				"this build cannot import; use one with the report tools");
		return *argument ? pass_on(r, "--import", argument, err)
				 : errmsg_set(err, -EINVAL,
					      "--import has no file; give one, as in "
					      "--import=perf.data");
	case FORMAT:
		r->orders.json = strcmp(argument, "json") == 0;
		if (!r->orders.json && strcmp(argument, "text") != 0)
			return errmsg_set(err, -EINVAL,
					  "there is no format '%s'; choose text or json", argument);
		return 0;
	default:
		return 0;
	}
}

/* With another action, --session-dir alone only says which session is meant. */
static bool changes_settings(const struct ctl_options *r)
{
	return r->given.given & ~(1U << SETTING_SESSION_DIR);
}

static bool selects_processes(const struct ctl_options *r)
{
	return has(r, PID) || has(r, PROCESS) || has(r, CGROUP);
}

static bool imports(const struct ctl_options *r)
{
	return FULL_BUILD && has(r, IMPORT);
}

/* Returns what is wrong with the combination, or NULL. */
static const char *find_conflict(const struct ctl_options *r, bool has_command)
{
	const unsigned alone =
		1U << RUN | 1U << TOP | 1U << REPORT | 1U << CHECK | 1U << LIST_EVENTS;
	bool starting = orders_start(&r->orders);
	bool following = has(r, RUN) || (selects_processes(r) && !starting);
	unsigned tasks = (r->flags & alone) |
			 (r->orders.actions || has(r, SETUP) ? 1U << SETUP : 0) |
			 (selects_processes(r) && !starting ? 1U << PID : 0);

	if (imports(r))
		return r->orders.actions || (r->flags & ~(1U << IMPORT | 1U << APPEND))
			       ? "--import stands alone; give it only settings and --append"
			       : NULL;
	if (has(r, RUN) && !has_command)
		return "--run needs a command; write --run -- COMMAND";
	if (FULL_BUILD && following && r->orders.save_name)
		return "--save comes after a run; run tallyctl --save=NAME once that has ended";
	if (tasks & (tasks - 1)) /* more than one */
		return "--run, --pid, --top, --report, --check and --list-events each stand alone; "
		       "give one in each command, or --pid, --process or --cgroup with --start";
	if (has(r, CHILDREN) && !selects_processes(r))
		return "--children needs their parents; add --pid, --process or --cgroup";
	if (has(r, REPEAT) && !has(r, RUN))
		return "--repeat needs a command; add --run -- COMMAND";
	if (has(r, TOP) && changes_settings(r))
		return "--top only watches a collector; give the settings to --start";
	if (has(r, REPORT) && changes_settings(r))
		return "--report only reads the session; give the settings to --start or --run";
	if (has(r, APPEND) && !following)
		return "--append goes with --run or --pid; --start always adds to the session";
	if ((has(r, DURATION) || has(r, REPLAY) || has(r, VERBOSE)) && !following && !starting &&
	    !has(r, TOP))
		return "--duration, --replay and --verbose need something to start; add --start, "
		       "--run or --pid";
	if (has(r, FORMAT) && !orders_have(&r->orders, ACTION_STATUS))
		return "--format is for --status; add that";
	if (has(r, SETUP) && !r->given.given)
		return "--setup has no setting to store; give one, such as --separate=lib";
	if (starting && orders_have(&r->orders, ACTION_DEINIT))
		return "--deinit would undo --start; give one of them";
	return NULL;
}

static int carry_out(struct ctl_options *r, const char *const *command, int *status,
		     struct errmsg *err)
{
	const char *conflict = find_conflict(r, command);
	struct orders *orders = &r->orders;
	bool setting_up = has(r, SETUP) || !orders->actions || orders_start(orders);
	struct config config;
	int result;

	if (command && !has(r, RUN))
		return errmsg_set(err, -EINVAL, "unexpected argument '%s'; %s", command[0],
				  has(r, REPORT) ? "only tallyreport can select samples"
						 : "to profile a command, write --run -- COMMAND");
	if (conflict)
		return errmsg_set(err, -EINVAL, "%s", conflict);
	if (selects_processes(r) && orders_start(orders) && pass_on(r, "--append", NULL, err) < 0)
		return -ENOMEM;
	orders->settings_changed = changes_settings(r);
	orders->store_settings = orders->settings_changed || (r->given.given && setting_up);
	result = config_load(&config, &r->given, err);
	if (result == 0 && imports(r))
		result = follow_import(
			&(struct config){ .settings = r->given, .session_dir = config.session_dir },
			&orders->arguments, err);
	else if (result == 0 && (has(r, LIST_EVENTS) || has(r, CHECK)))
		result = launch_ask(&config, has(r, CHECK) ? "--check" : "--list-events", err);
	else if (result == 0 && has(r, TOP))
		result = top_show(config.session_dir, r->duration_ms, err);
	else if (result == 0 && has(r, REPORT))
		result = report_show(config.session_dir, err);
	else if (result == 0 && command)
		result = follow_command(&config, &orders->arguments, command,
					MAX((unsigned)r->repeat, 1), status, err);
	else if (result == 0 && selects_processes(r) && !orders->actions)
		result = follow_process(&config, &orders->arguments, NULL, err);
	else if (result == 0)
		result = actions_perform(orders, &config, err);
	config_free(&config);
	return result;
}

static const struct poptOption action_options[] = {
	OPTIONS_FLAG("setup", 0, SETUP, "store the settings"),
	OPTIONS_FLAG("start", 's', ACTION + ACTION_START,
		     "start sampling the whole system, or the chosen processes"),
	OPTIONS_FLAG("start-daemon", 0, ACTION + ACTION_START_DAEMON,
		     "start the collector with sampling off"),
	OPTIONS_FLAG("dump", 'd', ACTION + ACTION_DUMP, "write all samples so far to disk"),
	OPTIONS_FLAG("stop", 't', ACTION + ACTION_STOP, "pause sampling, and dump"),
	OPTIONS_FLAG("shutdown", 'h', ACTION + ACTION_SHUTDOWN, "dump, and end the collector"),
	OPTIONS_FLAG("reset", 0, ACTION + ACTION_RESET, "drop the current session's samples"),
	OPTIONS_VALUE("save", 0, ACTION + ACTION_SAVE, "NAME",
		      "keep the current session under a name"),
	OPTIONS_FLAG("status", 0, ACTION + ACTION_STATUS,
		     "show the collector's state and the settings"),
	OPTIONS_FLAG("run", 0, RUN, "sample COMMAND and its descendants"),
	OPTIONS_VALUE("pid", 0, PID, "LIST", "sample running processes; repeatable"),
	OPTIONS_VALUE("process", 0, PROCESS, "GLOBS",
		      "sample the processes of these names, later ones too"),
	OPTIONS_VALUE("cgroup", 0, CGROUP, "PATH", "sample the processes of a unit or a container"),
	OPTIONS_VALUE("import", 0, IMPORT, "FILE",
		      FULL_BUILD ? "make a session from a perf.data; - is standard input" : NULL),
	OPTIONS_FLAG("top", 0, TOP, "print the hot images and functions every two seconds"),
	OPTIONS_FLAG("report", 0, REPORT, "list the session's hot functions"),
	OPTIONS_FLAG("check", 0, CHECK, "say what this machine can do, and what to do next"),
	OPTIONS_FLAG("list-events", 'l', LIST_EVENTS, "list the events"),
	OPTIONS_FLAG("init", 0, ACTION + ACTION_INIT, "load the sampler's driver, if it has one"),
	OPTIONS_FLAG("deinit", 0, ACTION + ACTION_DEINIT, "shut down, and unload that driver"),
	POPT_TABLEEND
};

static const struct poptOption other_options[] = {
	OPTIONS_VALUE("duration", 0, DURATION, "SECONDS",
		      "stop sampling or watching after this long"),
	OPTIONS_FLAG("children", 0, CHILDREN,
		     "with --pid, --process or --cgroup, their descendants too"),
	OPTIONS_VALUE("repeat", 0, REPEAT, "N", "with --run, run the command N times"),
	OPTIONS_FLAG("append", 0, APPEND,
		     "add to the current session, instead of starting a new one"),
	OPTIONS_VALUE("format", 0, FORMAT, "NAME", "of --status: text or json"),
	OPTIONS_VALUE("replay", 0, REPLAY, "FILE", "take samples from a recorded stream"),
	OPTIONS_OPTIONAL("verbose", 'V', VERBOSE, "TOPICS",
			 "log the collector's tables at each flush"),
	OPTIONS_HELP,
	POPT_TABLEEND
};

/* Replaces the message about an unknown option, if it is one that "perf record" has. */
static void translate_perf_option(const char *word, struct errmsg *err)
{
	if (strcmp(word, "-g") == 0 || text_starts_with(word, "--call-graph"))
		errmsg_set(err, 0, "%s: unknown option; for stacks, give --callgraph=127", word);
	else if (text_starts_with(word, "-F"))
		errmsg_set(err, 0, "%s: unknown option; give --frequency=HZ", word);
}

int tallyctl_main(int argc, char **argv)
{
	const struct poptOption options[] = { OPTIONS_GROUP(action_options, "Actions:"),
					      OPTIONS_GROUP(options_for_settings(), "Settings:"),
					      OPTIONS_GROUP(other_options, "Other options:"),
					      POPT_TABLEEND };
	poptContext context = options_open(PROGRAM, argc, argv, options, POPT_CONTEXT_POSIXMEHARDER,
					   "[OPTION...] [--run -- COMMAND...]");
	struct ctl_options r = { 0 };
	struct errmsg err;
	int result, status = 0;

	program_start(PROGRAM, argv[0]);
	result = options_parse(context, PROGRAM, take_option, &r, &err);
	if (FULL_BUILD && result == OPTIONS_UNKNOWN)
		translate_perf_option(poptBadOption(context, POPT_BADOPTION_NOALIAS), &err);
	if (argc < 2)
		poptPrintHelp(context, stderr, 0);
	else if (result == 0)
		result = carry_out(&r, poptGetArgs(context), &status, &err);
	if (result >= 0 && fflush(stdout) != 0 && errno != EPIPE)
		result = errmsg_file(&err, -errno, "cannot write to standard output");

	if (result == 0 && argc == 2 && strcmp(argv[1], "-h") == 0 &&
	    !options_is_oprofiles(argv[0]))
		log_line("-h is --shutdown, as in opcontrol, and has ended the collector if there "
			 "was one; for help, give --help");
	poptFreeContext(context);
	settings_free(&r.given);
	strlist_free(&r.orders.arguments);
	free(r.orders.save_name);
	return program_finish(result, &err, status);
}
