/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/cli/cmdline.h"

#include <signal.h>

#include "libutil/os/log.h"
#include "libutil/os/path.h"
#include "report/base/memory.h"
#include "report/cli/misplaced.h"

enum {
	SESSION_DIR = CMDLINE_FIRST_OPTION,
	ROOT,
	IMAGE_PATH,
	VMLINUX,
	VERBOSE,
	THRESHOLD,
	INCLUDE,
	EXCLUDE,
	THROUGH,
	SINCE,
	UNTIL,
	TIME,
	FRAMES,
	BY_HOST,
	MERGE,
	EXCLUDE_DEPENDENT,
	UNNAMED,
	DEMANGLE
};

const struct poptOption cmdline_place_options[] = {
	OPTIONS_VALUE("session-dir", 0, SESSION_DIR, "DIR", "where the samples are"),
	OPTIONS_VALUE("root", 'R', ROOT, "DIR",
		      "the root file system of the machine that was sampled"),
	OPTIONS_VALUE("image-path", 'p', IMAGE_PATH, "DIRS",
		      "search these in depth for binaries and modules"),
	OPTIONS_VALUE("vmlinux", 0, VMLINUX, "FILE",
		      "kernel names from this vmlinux or System.map"),
	OPTIONS_OPTIONAL("verbose", 'V', VERBOSE, "TOPICS",
			 "list the places tried for each binary"),
	OPTIONS_HELP,
	POPT_TABLEEND
};

const struct poptOption cmdline_choice_options[] = {
	OPTIONS_VALUE("since", 0, SINCE, "WHEN", "only samples after this age or date"),
	OPTIONS_VALUE("until", 0, UNTIL, "WHEN", "only samples up to it"),
	OPTIONS_VALUE("time", 0, TIME, "KIND", "what is added up: cpu, off-cpu or wall"),
	OPTIONS_VALUE("frames", 0, FRAMES, "KIND",
		      "which frames are shown: mixed, script or native"),
	OPTIONS_FLAG("by-host", 0, BY_HOST, "keep the samples of different machines apart"),
	OPTIONS_VALUE("threshold", 't', THRESHOLD, "PERCENT",
		      "leave out what has less than this share"),
	OPTIONS_VALUE("include-symbols", 'i', INCLUDE, "LIST", "only these symbols"),
	OPTIONS_VALUE("exclude-symbols", 'e', EXCLUDE, "LIST", "not these symbols"),
	OPTIONS_VALUE("through", 0, THROUGH, "LIST",
		      "only samples whose stacks pass through one of these symbols"),
	OPTIONS_VALUE("merge", 'm', MERGE, "LIST",
		      "add up across: cpu, tid, tgid, lib, unitmask, all"),
	OPTIONS_FLAG("exclude-dependent", 'x', EXCLUDE_DEPENDENT,
		     "leave out what is filed under another application"),
	OPTIONS_VALUE("unnamed", 0, UNNAMED, "HOW",
		      "merge code with no symbol into one row, or split it by function"),
	OPTIONS_VALUE("demangle", 'D', DEMANGLE, "MODE", "none, normal or smart"),
	POPT_TABLEEND
};

static int find_word(const char *what, const char *word, const char *const *names,
		     struct errmsg *err)
{
	for (int i = 0; names[i]; i++)
		if (strcmp(names[i], word) == 0)
			return i;
	errmsg_set(err, 0, "invalid %s '%s'; choose from", what, word);
	for (int i = 0; names[i]; i++)
		errmsg_set(err, 0, "%s%s %s", err->text, i ? "," : "", names[i]);
	return -EINVAL;
}

int cmdline_each_word(const char *what, const char *list, const char *const *names,
		      void (*take)(void *context, int index), void *context, struct errmsg *err)
{
	struct strlist words = { 0 };
	int index = 0;

	memory_need(strlist_split(&words, list) && (words.count || strlist_add(&words, "")));
	for (size_t i = 0; index >= 0 && i < words.count; i++)
		if ((index = find_word(what, words.items[i], names, err)) >= 0)
			take(context, index);
	strlist_free(&words);
	return MIN(index, 0);
}

static void take_last(void *context, int index)
{
	*(int *)context = index;
}

int cmdline_choose(const char *what, const char *word, const char *const *names, struct errmsg *err)
{
	int index = 0;

	if (cmdline_each_word(what, word, names, take_last, &index, err) < 0)
		return -EINVAL;
	if (strchr(word, ','))
		log_line("warning: there can be only one %s; of '%s', %s is used", what, word,
			 names[index]);
	return index;
}

/* In the order of their bits. */
static const char *const merge_names[] = { "cpu", "tid", "tgid", "lib", "unitmask", "all", NULL };

static void take_merge(void *context, int index)
{
	struct query *q = context;

	q->load.merge |= merge_names[index + 1] ? 1U << index : (1U << index) - 1;
	q->merged_lib_by_name |= 1U << index == MERGE_LIB;
}

/* The options that take one word of a few.  Each list is in the order of its enum. */
static int take_choice(struct query *q, int option, const char *word, struct errmsg *err)
{
	static const char *const times[] = { "cpu", "off-cpu", "wall", NULL };
	static const char *const frames[] = { "mixed", "script", "native", NULL };
	static const char *const unnamed[] = { "merge", "split", NULL };
	static const char *const demangling[] = { "normal", "none", "smart", NULL };
	int index;

	switch (option) {
	case TIME:
		index = cmdline_choose("kind of time", word, times, err);
		q->load.time = (enum time_kind)MAX(index, 0);
		break;
	case FRAMES:
		index = cmdline_choose("kind of frames", word, frames, err);
		q->frames = (enum frames_view)MAX(index, 0);
		break;
	case UNNAMED:
		index = cmdline_choose("way to show unnamed code", word, unnamed, err);
		q->search.splits_unnamed = index > 0;
		q->has_unnamed = true;
		break;
	default:
		index = cmdline_choose("way to demangle", word, demangling, err);
		q->demangle = (enum demangle_mode)MAX(index, 0);
	}
	return MIN(index, 0);
}

/* How many more brackets it opens than it closes. */
static int opened_by(const char *text)
{
	int depth = 0;

	for (const char *start = text; *text; text++) {
		if (text_starts_with(text, "operator") && (text == start || strchr(" :", text[-1])))
			text += strlen("operator") + strspn(text + strlen("operator"), "<=>-") - 1;
		else if (text_starts_with(text, "->"))
			text++;
		else
			depth += (*text == '(' || *text == '<') - (*text == ')' || *text == '>');
	}
	return depth;
}

/* A comma between brackets is part of a name, as in "f(int, char)". */
static void take_symbols(struct strlist *names, const char *list)
{
	struct strlist parts = { 0 };

	memory_need(strlist_split(&parts, list));
	for (size_t first = 0, last; first < parts.count; first = last + 1) {
		int depth = opened_by(parts.items[first]);
		struct buf name = { 0 };

		for (last = first; depth > 0 && last + 1 < parts.count;)
			depth += opened_by(parts.items[++last]);
		last = depth ? first : last;
		for (size_t i = first; i <= last; i++)
			buf_printf(&name, "%s%s", i > first ? "," : "", parts.items[i]);
		memory_need(strlist_take(names, buf_take(&name)));
	}
	strlist_free(&parts);
}

bool cmdline_parse_percent(const char *text, double most, double *percent)
{
	char *end;

	*percent = strtod(text, &end);
	return end != text && (!*end || strcmp(end, "%") == 0) && *percent >= 0 && *percent <= most;
}

static int take_threshold(struct query *q, const char *text, struct errmsg *err)
{
	q->has_threshold = true;
	if (cmdline_parse_percent(text, 100, &q->threshold))
		return 0;
	return errmsg_set(err, -EINVAL, "invalid threshold '%s'; give a percentage from 0 to 100",
			  text);
}

static int take_path(const char **field, const char *what, const char *path, int flags,
		     struct errmsg *err)
{
	int fd = path_open(AT_FDCWD, path = memory_path(path), O_RDONLY | O_NONBLOCK | flags, 0);

	if (fd < 0)
		return errmsg_file(err, fd, "cannot read the %s %s", what, path);
	close(fd);
	*field = memory_intern(path);
	return 0;
}

/* A missing folder is only a warning, as scripts list folders that may not exist. */
static void take_image_path(struct strlist *dirs, const char *list)
{
	size_t first = dirs->count;
	struct errmsg err;
	const char *dir;

	memory_add_paths(dirs, list);
	for (size_t i = first; i < dirs->count; i++)
		if (take_path(&dir, "--image-path folder", dirs->items[i], O_DIRECTORY, &err) < 0)
			log_line("warning: %s", err.text);
}

/*
 * Rewrites --since and --until between braces as the tags since: and until:, because popt would
 * apply them to both sides of the differential.  Returns the new argc.
 */
static int tag_times_in_braces(int argc, char **argv)
{
	bool inside = false;
	int kept = 1;

	for (int i = 1; i < argc; i++) {
		const char *word = argv[i];
		bool is_time = inside && (text_starts_with(word, "--since") ||
					  text_starts_with(word, "--until"));

		inside = strcmp(word, "{") == 0 || (inside && strcmp(word, "}") != 0);
		if (is_time && (word[7] == '=' || (!word[7] && i + 1 < argc)))
			word = memory_intern_printf("%.5s:%s", word + 2,
						    word[7] ? word + 8 : argv[++i]);
		argv[kept++] = (char *)(uintptr_t)word;
	}
	argv[kept] = NULL;
	return kept;
}

/* OProfile's --verbose takes topics, so popt hands us the next word, even if it is no topic. */
static void take_verbose(struct query *q, const char *argument)
{
	static const char topics[] = ",all,debug,bfd,level1,sfile,stats,xml,";

	q->search.verbose = true;
	if (*argument &&
	    !strstr(topics, memory_intern_printf(",%.*s,", (int)strcspn(argument, ","), argument)))
		memory_need(strlist_add(&q->words, argument));
}

/* The attribute that records the option in XML, or NULL. */
static const char *xml_name(int option)
{
	switch (option) {
	case IMAGE_PATH:
		return "imagepath";
	case MERGE:
		return "merge";
	case EXCLUDE_DEPENDENT:
		return "excludedependent";
	case EXCLUDE:
		return "excludesymbols";
	case INCLUDE:
		return "includesymbols";
	default:
		return NULL;
	}
}

static int take_query_option(struct query *q, int option, const char *argument, struct errmsg *err)
{
	if (xml_name(option))
		query_note_option(q, xml_name(option),
				  option == EXCLUDE_DEPENDENT ? "true" : argument);
	switch (option) {
	case SESSION_DIR:
		q->session_dir = memory_intern(argument);
		return 0;
	case ROOT:
		q->search.root = NULL;
		return strcmp(argument, "/") == 0
			       ? 0
			       : take_path(&q->search.root, "root", argument, O_DIRECTORY, err);
	case VMLINUX:
		return take_path(&q->search.vmlinux, "kernel image", argument, 0, err);
	case IMAGE_PATH:
		take_image_path(&q->search.dirs, argument);
		return 0;
	case VERBOSE:
		take_verbose(q, argument);
		return 0;
	case THRESHOLD:
		return take_threshold(q, argument, err);
	case INCLUDE:
	case EXCLUDE:
		take_symbols(option == INCLUDE ? &q->include : &q->exclude, argument);
		return 0;
	case THROUGH:
		take_symbols(&q->through, argument);
		return 0;
	case SINCE:
	case UNTIL:
		argument = memory_intern_printf("%s:%s", option == SINCE ? "since" : "until",
						argument);
		memory_need(strlist_add(&q->words, argument));
		return 0;
	case BY_HOST:
		q->load.by_host = true;
		return 0;
	case MERGE:
		return cmdline_each_word("thing to merge", argument, merge_names, take_merge, q,
					 err);
	case EXCLUDE_DEPENDENT:
		q->load.exclude_dependent = true;
		return 0;
	default:
		return take_choice(q, option, argument, err);
	}
}

static int take_option(void *state, int option, const char *argument, struct errmsg *err)
{
	const struct cmdline *c = state;

	return option >= CMDLINE_FIRST_OPTION ? take_query_option(c->query, option, argument, err)
					      : c->take(c->state, option, argument, err);
}

int cmdline_parse(struct cmdline *c, int argc, char **argv, struct errmsg *err)
{
	poptContext context;
	int result;

	memory_prepare();
	log_as(c->program);
	signal(SIGPIPE, SIG_IGN);
	c->query->as_oprofile = options_is_oprofiles(argv[0]);
	argc = tag_times_in_braces(argc, argv);
	context = options_open(c->program, argc, argv, c->options, 0, c->usage);
	result = options_parse(context, c->program, take_option, c, err);
	if (result == OPTIONS_UNKNOWN)
		misplaced_explain(poptBadOption(context, POPT_BADOPTION_NOALIAS), c->program,
				  c->options, err);
	for (const char *word; (word = poptGetArg(context));)
		memory_need(strlist_add(&c->query->words, word));
	poptFreeContext(context);
	return result;
}
