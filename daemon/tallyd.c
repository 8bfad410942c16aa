/* SPDX-License-Identifier: GPL-2.0-or-later */
/* tallyd, the collector: its command line. */
#include "daemon/tallyd.h"

#include "daemon/host/process.h"
#include "daemon/import/import.h"
#include "daemon/sampler/events.h"
#include "daemon/service/service.h"
#include "daemon/setup/advice.h"
#include "daemon/setup/imported.h"
#include "daemon/setup/validate.h"
#include "libutil/base/number.h"
#include "libutil/config/options.h"
#include "libutil/os/cgroup.h"
#include "libutil/os/file.h"
#include "libutil/os/log.h"

#define PROGRAM "tallyd"

enum {
	FOREGROUND = 1,
	PAUSED,
	PID,
	CHILDREN,
	PROCESS,
	CGROUP,
	COMMAND,
	DURATION,
	APPEND,
	REPLAY,
	IMPORT,
	LIFELINE,
	NO_STORED,
	IMPORTED,
	FRESH,
	REPEATED,
	VERBOSE,
	VALIDATE,
	WOULD_START,
	CHECK,
	LIST_EVENTS,
	INIT,
	DEINIT
};

struct daemon_options {
	struct settings given;
	struct service_options service;
	unsigned flags; /* a bit for each of our own options */
	struct selection selection;
	char *replay, *cgroup, *import;
};

static bool has(const struct daemon_options *r, int option)
{
	return r->flags >> option & 1;
}

static int take_condition(struct daemon_options *r, int option, const char *text,
			  struct errmsg *err)
{
	if (!text[strspn(text, ",")])
		return errmsg_set(err, -EINVAL, "--%s has no value; give %s",
				  option == PROCESS ? "process" : "cgroup",
				  option == PROCESS ? "names, as in nginx or 'php*'"
						    : "a path, as in /system.slice/nginx.service");
	if (option == PROCESS)
		return strlist_split(&r->selection.names, text) ? 0 : errmsg_nomem(err);
	if (r->cgroup)
		return errmsg_set(err, -EINVAL,
				  "--cgroup is given twice; give one that holds both");
	if (!(r->cgroup = strdup(text)))
		return errmsg_nomem(err);
	r->selection.cgroup = cgroup_from_typed(r->cgroup);
	return 0;
}

static void warn_if_none_is_selected(const struct selection *selection)
{
	size_t count;

	free(selection_list(selection, &count));
	if (!count)
		log_line("warning: no process %s; any that starts later is sampled",
			 !selection->cgroup	  ? "has such a name now"
			 : selection->names.count ? "of such a name is in that cgroup now"
						  : "is in that cgroup now");
}

static int choose_target(struct daemon_options *r, struct errmsg *err)
{
	struct selection *selection = &r->selection;
	struct target *target = &r->service.target;

	selection->has_children = has(r, CHILDREN);
	if (selection->pid_count && selection_is_by_name(selection))
		return errmsg_set(
			err, -EINVAL,
			"--pid does not go with --process or --cgroup; give one way to choose");
	if (selection->pid_count)
		target->pid = selection->pids[0];
	if (has(r, COMMAND)) {
		target->scope = DB_SCOPE_COMMAND;
		target->reaper = (uint32_t)getppid();
		target->is_repeated = has(r, REPEATED);
	} else if (selection->pid_count || selection_is_by_name(selection)) {
		target->scope = DB_SCOPE_PROCESS;
		target->selection = selection;
	} else if (has(r, CHILDREN)) {
		return errmsg_set(
			err, -EINVAL,
			"--children needs their parents; add --pid, --process or --cgroup");
	}
	if (selection_is_by_name(selection) && !has(r, WOULD_START))
		warn_if_none_is_selected(selection);
	return 0;
}

static int take_option(void *state, int option, const char *argument, struct errmsg *err)
{
	struct daemon_options *r = state;
	uint64_t fd = 0;
	int result;

	if (option >= OPTION_SETTING)
		return options_set(&r->given, option, argument, err);
	r->flags |= 1U << option;
	switch (option) {
	case PID:
	case COMMAND:
		return selection_add_pids(&r->selection, argument, err);
	case PROCESS:
	case CGROUP:
		return take_condition(r, option, argument, err);
	case DURATION:
		return number_parse_duration("duration", argument, &r->service.duration_ms, err);
	case REPLAY:
		free(r->replay);
		r->service.target.replay = r->replay = path_expand(argument, err);
		return r->replay ? settings_set(&r->given, SETTING_SAMPLER, "replay", err)
				 : -EINVAL;
#if FULL_BUILD
	case IMPORT:
		free(r->import);
		r->import = path_expand(argument, err);
		return r->import ? 0 : -EINVAL;
#endif
	case IMPORTED:
		settings_set_imported(&r->given, argument);
		return 0;
	case LIFELINE:
		result = number_parse_range("descriptor", argument, 0, INT32_MAX, &fd, err);
		r->service.lifeline = (int)fd;
		return result;
	default:
		return 0;
	}
}

static int parse(int argc, char **argv, struct daemon_options *r, struct errmsg *err)
{
	const struct poptOption own[] = {
		OPTIONS_FLAG("foreground", 0, FOREGROUND,
			     "do not detach, and log to standard error"),
		OPTIONS_FLAG("paused", 0, PAUSED, "start with sampling off"),
		OPTIONS_VALUE("pid", 0, PID, "LIST", "sample these processes, until they exit"),
		OPTIONS_FLAG("children", 0, CHILDREN, "and their descendants that exist already"),
		OPTIONS_VALUE("process", 0, PROCESS, "GLOBS",
			      "sample the processes of these names"),
		OPTIONS_VALUE("cgroup", 0, CGROUP, "PATH", "sample the processes in this cgroup"),
		OPTIONS_FLAG("append", 0, APPEND, "with those, add to the current session"),
		OPTIONS_VALUE("duration", 0, DURATION, "SECONDS", "end after this long"),
		OPTIONS_VALUE("replay", 0, REPLAY, "FILE", "take samples from a recorded stream"),
		OPTIONS_FLAG("verbose", 0, VERBOSE, "log the size of the tables at each flush"),
		OPTIONS_FLAG("validate", 0, VALIDATE, "only check the settings"),
		OPTIONS_FLAG("would-start", 0, WOULD_START,
			     "only check that a collector would start"),
		OPTIONS_FLAG("check", 0, CHECK, "only say what this machine can do"),
		OPTIONS_FLAG("list-events", 0, LIST_EVENTS, "only list the events"),
		OPTIONS_FLAG("init", 0, INIT, "only load the sampler's driver, if it has one"),
		OPTIONS_FLAG("deinit", 0, DEINIT, "only unload that driver"),
		/* For tallyctl alone. */
		{ "command", 0, POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN, NULL, COMMAND, NULL,
		  NULL },
#if FULL_BUILD
		{ "import", 0, POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN, NULL, IMPORT, NULL,
		  NULL },
#endif
		{ "lifeline", 0, POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN, NULL, LIFELINE, NULL,
		  NULL },
		{ "imported", 0, POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN, NULL, IMPORTED, NULL,
		  NULL },
		{ "fresh", 0, POPT_ARG_NONE | POPT_ARGFLAG_DOC_HIDDEN, NULL, FRESH, NULL, NULL },
		{ "repeated", 0, POPT_ARG_NONE | POPT_ARGFLAG_DOC_HIDDEN, NULL, REPEATED, NULL,
		  NULL },
		{ "no-stored-settings", 0, POPT_ARG_NONE | POPT_ARGFLAG_DOC_HIDDEN, NULL, NO_STORED,
		  NULL, NULL },
		OPTIONS_HELP,
		OPTIONS_GROUP(options_for_settings(), "Settings, which override the stored ones:"),
		POPT_TABLEEND
	};
	poptContext context = options_open(PROGRAM, argc, argv, own, 0, "[OPTION...]");
	int result = options_parse(context, PROGRAM, take_option, r, err);

	if (result == 0 && poptPeekArg(context))
		result =
			errmsg_set(err, -EINVAL, "unexpected argument '%s'; see " PROGRAM " --help",
				   poptPeekArg(context));
	poptFreeContext(context);
	return result;
}

static int run(struct daemon_options *r, struct errmsg *err)
{
	struct config config = { .settings = r->given, .session_dir = r->given.session_dir };
	bool stored = !has(r, NO_STORED) || !r->given.session_dir;
	int result = stored ? config_load(&config, &r->given, err) : 0;

	r->service.paused = has(r, PAUSED);
	r->service.verbose = has(r, VERBOSE);
	r->service.log_to_file = !has(r, FOREGROUND);
	if (result == 0)
		result = choose_target(r, err);
	r->service.fresh = (r->service.target.scope != DB_SCOPE_SYSTEM || has(r, FRESH)) &&
			   !has(r, APPEND) && !has(r, REPEATED);
	if (result == 0)
		imported_adapt(&config.settings, &r->service.target);
	if (result == 0 && FULL_BUILD && has(r, IMPORT)) {
		result = import_run(&config, r->import, has(r, APPEND), err);
	} else if (result == 0 && (has(r, VALIDATE) || has(r, WOULD_START))) {
		result = validate_start(&config.settings,
					has(r, VALIDATE) ? NULL : &r->service.target, err);
	} else if (result == 0 && has(r, CHECK)) {
		if (!advice_print(&config))
			result = errmsg_set(err, -ENOTSUP,
					    "no sampler works here; see above for what each lacks");
	} else if (result == 0 && (has(r, INIT) || has(r, DEINIT))) {
		result = sampler_load_driver(&config.settings, has(r, INIT), err);
	} else if (result == 0) {
		if (!has(r, FOREGROUND))
			result = process_detach(err);
		if (result == 0)
			result = service_run(&config, &r->service, err);
	}
	if (stored)
		config_free(&config);
	else
		r->given = config.settings;
	return result;
}

int tallyd_main(int argc, char **argv)
{
	struct daemon_options r = { .service.lifeline = -1 };
	struct errmsg err;
	int result;

	log_as(PROGRAM);
	file_reserve_standard_fds();
	result = parse(argc, argv, &r, &err);
	if (result == 0 && has(&r, LIST_EVENTS))
		events_list(stdout);
	else if (result == 0)
		result = run(&r, &err);
	settings_free(&r.given);
	selection_free(&r.selection);
	free(r.replay);
	free(r.cgroup);
	if (FULL_BUILD)
		free(r.import);
	return log_result(result, &err);
}
