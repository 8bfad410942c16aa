/* SPDX-License-Identifier: GPL-2.0-or-later */
/* tallyreport: its command line. */

#include "libutil/base/number.h"
#include "libutil/os/log.h"
#include "libutil/os/path.h"
#include "report/base/memory.h"
#include "report/base/output.h"
#include "report/cli/cmdline.h"
#include "report/commands/gate.h"
#include "report/commands/task.h"

enum {
	SYMBOLS = 1,
	DETAILS,
	ADDRESSES,
	ACCUMULATED,
	SORT,
	REVERSE,
	GLOBAL_PERCENT,
	LONG_NAMES,
	NO_HEADER,
	LOCATIONS,
	INLINED,
	OUTPUT,
	FORMAT,
	XML,
	TOTALS,
	ARCHIVE,
	TOP,
	LIST_SESSIONS,
	VERIFY,
	PUSH,
	FOLLOW,
	STEP,
	BY,
	DIFF,
	FAIL_OVER,
	LABEL,
	SEARCH_DIRS,
	LIST_FILES,
	DEPENDENT,
	LAYOUT /* plus the layout */
};

static const struct poptOption view_options[] = {
	OPTIONS_FLAG("symbols", 'l', SYMBOLS, "a row for each function"),
	OPTIONS_FLAG("details", 'd', DETAILS, "and one for each address"),
	OPTIONS_FLAG("debug-info", 'g', LOCATIONS,
		     "show where each function starts; with -d, each address's line"),
	OPTIONS_FLAG("inline", 0, INLINED, "charge inlined functions separately"),
	OPTIONS_FLAG("total", 0, TOTALS,
		     "beside each function's own samples, those with its callees'"),
	OPTIONS_FLAG("callgraph", 'c', LAYOUT + LAYOUT_CALLGRAPH,
		     "each function between its callers and its callees"),
	OPTIONS_FLAG("top-down", 0, LAYOUT + LAYOUT_TOP_DOWN,
		     "the stacks as a tree, from the outermost callers"),
	OPTIONS_FLAG("bottom-up", 0, LAYOUT + LAYOUT_BOTTOM_UP,
		     "the stacks as a tree, from the hot functions"),
	OPTIONS_FLAG("calls", 0, LAYOUT + LAYOUT_CALLS,
		     "exact counts and times of calls in the kernel"),
	OPTIONS_FLAG("timeline", 0, LAYOUT + LAYOUT_TIMELINE,
		     "the samples and the top function of each interval"),
	OPTIONS_VALUE("interval", 0, STEP, "DURATION", "of a timeline, if not that of the flushes"),
	OPTIONS_VALUE("by", 0, BY, "ATTRIBUTES",
		      "a row for each value of these, such as process, thread or cgroup"),
	OPTIONS_VALUE("diff", 0, DIFF, "KIND", "what a differential compares: share or time"),
	OPTIONS_VALUE("fail-over", 0, FAIL_OVER, "PERCENT",
		      "exit with 3 if anything large is surely slower by more than this"),
	OPTIONS_FLAG("show-address", 'w', ADDRESSES, "show each function's address"),
	OPTIONS_FLAG("accumulated", 'a', ACCUMULATED, "show running totals"),
	OPTIONS_VALUE("sort", 's', SORT, "KEYS", "by: sample, image, app-name, symbol, debug, vma"),
	OPTIONS_FLAG("reverse-sort", 'r', REVERSE, "turn the order round"),
	OPTIONS_FLAG("global-percent", '%', GLOBAL_PERCENT,
		     "give nested rows as shares of the whole"),
	OPTIONS_FLAG("long-filenames", 'f', LONG_NAMES, "show whole paths"),
	OPTIONS_FLAG("no-header", 'n', NO_HEADER, "leave out the header and the titles"),
	OPTIONS_VALUE("output-file", 'o', OUTPUT, "FILE", "write to this file"),
	OPTIONS_VALUE("format", 0, FORMAT, "NAME", FORMAT_NAMES),
	OPTIONS_FLAG("xml", 'X', XML, "the same as --format=xml"),
	OPTIONS_VALUE("label", 0, LABEL, "KEY=VALUE",
		      "add this to the samples in pprof or --push; repeatable"),
	OPTIONS_VALUE("search-dirs", 0, SEARCH_DIRS, "DIRS",
		      "where the page and the live view look for source files"),
	POPT_TABLEEND
};

static const struct poptOption task_options[] = {
	OPTIONS_FLAG("top", 0, TOP, "watch the hottest functions of the last few seconds"),
	OPTIONS_FLAG("list-sessions", 0, LIST_SESSIONS, "list the saved sessions"),
	OPTIONS_FLAG("verify", 0, VERIFY, "check sessions for damage"),
	OPTIONS_VALUE("archive", 0, ARCHIVE, "DIR", "copy the samples and their binaries there"),
	OPTIONS_VALUE("push", 0, PUSH, "URL", "send the windows that are new to Pyroscope"),
	OPTIONS_FLAG("follow", 0, FOLLOW, "with --push, go on sending them as they come"),
	POPT_TABLEEND
};

/* What we take under the name opgprof. */
static const struct poptOption gprof_options[] = {
	OPTIONS_VALUE("output-filename", 'o', OUTPUT, "FILE",
		      "write to this file, and not to gmon.out"),
	POPT_TABLEEND
};

/* What we take under the name oparchive. */
static const struct poptOption archive_options[] = {
	OPTIONS_VALUE("output-directory", 'o', ARCHIVE, "DIR",
		      "where to copy the samples and their binaries"),
	OPTIONS_FLAG("list-files", 'l', LIST_FILES, "only list what would be copied"),
	OPTIONS_FLAG("exclude-dependent", 'x', DEPENDENT,
		     "leave out what is filed under another application"),
	POPT_TABLEEND
};

static void take_sort_key(void *context, int index)
{
	struct order *order = context;

	for (size_t i = 0; i < order->key_count; i++)
		if (order->keys[i] == (enum sort_key)index)
			return;
	order->keys[order->key_count++] = (enum sort_key)index;
}

static int take_diff(struct request *r, const char *word, struct errmsg *err)
{
	static const char *const names[] = { "share", "time", NULL };
	int index = cmdline_choose("kind of differential", word, names, err);

	r->view.compares_shares = index == 0;
	r->query.compares_time = index == 1;
	return MIN(index, 0);
}

static int take_gate(struct request *r, const char *text, struct errmsg *err)
{
	r->has_gate = r->query.compares_time = true;
	if (cmdline_parse_percent(text, 1e6, &r->gate_percent))
		return 0;
	return errmsg_set(err, -EINVAL,
			  "invalid percentage '%s'; give one of 0 or more, as in --fail-over=10",
			  text);
}

static int take_option(void *state, int option, const char *argument, struct errmsg *err)
{
	static const char *const sort_names[] = { "sample", "image", "app-name", "symbol",
						  "debug",  "vma",   NULL };
	struct request *r = state;
	struct view *view = &r->view;
	bool *const flags[] = {
		[SYMBOLS] = &view->symbols,	  [DETAILS] = &view->details,
		[ADDRESSES] = &view->addresses,	  [ACCUMULATED] = &view->accumulated,
		[REVERSE] = &view->order.reverse, [GLOBAL_PERCENT] = &view->global_percent,
		[LONG_NAMES] = &view->long_names, [NO_HEADER] = &view->no_header,
		[LOCATIONS] = &view->locations,	  [TOTALS] = &view->totals,
		[INLINED] = &r->inlined,	  [FOLLOW] = &r->follows,
		[LIST_FILES] = &r->list_files,	  [DEPENDENT] = &r->query.load.exclude_dependent,
	};

	if (option > LAYOUT)
		return request_set_layout(r, (enum layout)(option - LAYOUT), err);
	switch (option) {
	case SORT:
		return cmdline_each_word("sort key", argument, sort_names, take_sort_key,
					 &view->order, err);
	case OUTPUT:
		view->output = memory_path(argument);
		return 0;
	case ARCHIVE:
		r->archive = *argument ? memory_path(argument) : NULL;
		return request_set_task(r, TASK_ARCHIVE, err);
	case TOP:
		return request_set_task(r, TASK_TOP, err);
	case LIST_SESSIONS:
		return request_set_task(r, TASK_LIST_SESSIONS, err);
	case VERIFY:
		return request_set_task(r, TASK_VERIFY, err);
	case PUSH:
		r->server = memory_intern(argument);
		return request_set_task(r, TASK_PUSH, err);
	case BY:
		return request_set_by(r, argument, err);
	case DIFF:
		return take_diff(r, argument, err);
	case FAIL_OVER:
		return take_gate(r, argument, err);
	case STEP:
		return number_parse_duration("interval", argument, &view->step_ms, err) < 0
			       ? -EINVAL
			       : request_set_layout(r, LAYOUT_TIMELINE, err);
	case LABEL:
		return settings_set(&r->labels, SETTING_LABEL, argument, err);
	case SEARCH_DIRS:
		memory_add_paths(&r->annotation.search_dirs, argument);
		return 0;
	case XML:
	case FORMAT:
		r->format = format_find(option == XML ? "xml" : argument, err);
		return r->format ? 0 : -EINVAL;
	default:
		*flags[option] = true;
		return 0;
	}
}

int main(int argc, char **argv)
{
	const struct poptOption own[] = { OPTIONS_GROUP(view_options, "What to show:"),
					  OPTIONS_GROUP(cmdline_choice_options, "Which samples:"),
					  OPTIONS_GROUP(task_options, "Instead of a report:"),
					  OPTIONS_GROUP(cmdline_place_options, "Other options:"),
					  POPT_TABLEEND };
	const struct poptOption oparchive[] = {
		OPTIONS_GROUP(archive_options, "What to copy:"),
		OPTIONS_GROUP(cmdline_place_options, "Other options:"), POPT_TABLEEND
	};
	const struct poptOption opgprof[] = {
		OPTIONS_GROUP(gprof_options, "What to write:"),
		OPTIONS_GROUP(cmdline_choice_options, "Which samples:"),
		OPTIONS_GROUP(cmdline_place_options, "Other options:"), POPT_TABLEEND
	};
	struct request r = { .format = &text_format,
			     .view.command_line = output_command_line(argc, argv) };
	struct cmdline cmdline = { .program = "tallyreport",
				   .usage = "[OPTION...] [SPECIFICATION...]",
				   .options = own,
				   .query = &r.query,
				   .take = take_option,
				   .state = &r };
	struct errmsg err;
	int result;

	if (strcmp(path_base(argv[0]), "oparchive") == 0) {
		cmdline.options = oparchive;
		r.task = TASK_ARCHIVE;
	} else if (strcmp(path_base(argv[0]), "opgprof") == 0) {
		cmdline.options = opgprof;
		r.format = &gmon_format;
		r.view.output = "gmon.out";
	}
	result = cmdline_parse(&cmdline, argc, argv, &err);
	if (result == 0)
		result = request_complete(&r, &err) < 0 ? -EINVAL : task_run(&r, &err);
	request_free(&r);
	return r.has_failed ? GATE_EXIT_STATUS : log_result(result, &err);
}
