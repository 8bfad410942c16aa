/* SPDX-License-Identifier: GPL-2.0-or-later */
/* tallyannotate: its command line. */

#include "libutil/os/log.h"
#include "report/base/memory.h"
#include "report/base/output.h"
#include "report/cli/cmdline.h"
#include "report/output/annotate/annotate.h"
#include "report/output/header.h"

enum {
	SOURCE = 1,
	ASSEMBLY,
	OUTPUT_DIR,
	SEARCH_DIRS,
	BASE_DIRS,
	INCLUDE_FILE,
	EXCLUDE_FILE,
	OBJDUMP_PARAMS,
	COLOUR
};

enum {
	COLOUR_AUTO,
	COLOUR_ALWAYS,
	COLOUR_NEVER
};

struct annotate_options {
	struct query query;
	struct annotation annotation;
	int colour;
	bool has_params;
};

static const struct poptOption own_options[] = {
	OPTIONS_FLAG("source", 's', SOURCE, "source files, with a count for each line"),
	OPTIONS_FLAG("assembly", 'a', ASSEMBLY, "functions, with a count for each instruction"),
	OPTIONS_VALUE("output-dir", 'o', OUTPUT_DIR, "DIR",
		      "write each source file under this folder"),
	OPTIONS_VALUE("search-dirs", 'd', SEARCH_DIRS, "DIRS", "where to look for source files"),
	OPTIONS_VALUE("base-dirs", 'b', BASE_DIRS, "DIRS",
		      "where they were when they were compiled"),
	OPTIONS_VALUE("include-file", 0, INCLUDE_FILE, "GLOBS",
		      "only these source files or folders"),
	OPTIONS_VALUE("exclude-file", 0, EXCLUDE_FILE, "GLOBS", "not these"),
	OPTIONS_VALUE("objdump-params", 0, OBJDUMP_PARAMS, "ARGS",
		      "objdump's -M options, such as -Mintel"),
	OPTIONS_VALUE("color", 0, COLOUR, "WHEN", "colour hot lines: auto, always or never"),
	POPT_TABLEEND
};

/* The value in a word of objdump's -M, or NULL if it is another option. */
static const char *disassembler_option(const char *word, bool after_one)
{
	if (text_starts_with(word, "-M"))
		return word + 2;
	if (text_starts_with(word, "--disassembler-options="))
		return strchr(word, '=') + 1;
	return after_one && *word != '-' ? word : NULL;
}

static void take_objdump_params(struct annotation *a, const char *text)
{
	char *copy = memory_check(strdup(text)), *rest = copy;
	const char *value = NULL;

	for (const char *word; (word = strsep(&rest, ", "));) {
		const char *before = a->disassembler_options;

		value = disassembler_option(word, value);
		if (value && *value)
			a->disassembler_options =
				before ? memory_intern_printf("%s,%s", before, value)
				       : memory_intern(value);
		else if (!value && *word)
			log_line("warning: of objdump's options only -M has a meaning here; "
				 "ignoring %s",
				 word);
	}
	free(copy);
}

static int take_colour(struct annotate_options *r, const char *word, struct errmsg *err)
{
	static const char *const names[] = { "auto", "always", "never", NULL };

	r->colour = cmdline_choose("time to colour", word, names, err);
	return MIN(r->colour, 0);
}

static int take_option(void *state, int option, const char *argument, struct errmsg *err)
{
	struct annotate_options *r = state;
	struct annotation *a = &r->annotation;
	struct strlist *const lists[] = { [SEARCH_DIRS] = &a->search_dirs,
					  [BASE_DIRS] = &a->base_dirs,
					  [INCLUDE_FILE] = &a->include_files,
					  [EXCLUDE_FILE] = &a->exclude_files };

	a->source |= option == SOURCE;
	a->assembly |= option == ASSEMBLY;
	r->has_params |= option == OBJDUMP_PARAMS;
	if (option == OUTPUT_DIR)
		a->output_dir = memory_path(argument);
	else if (option == OBJDUMP_PARAMS)
		take_objdump_params(a, argument);
	else if (option == COLOUR)
		return take_colour(r, argument, err);
	else if (option == SEARCH_DIRS || option == BASE_DIRS)
		memory_add_paths(lists[option], argument);
	else if (option > SEARCH_DIRS)
		memory_need(strlist_split(lists[option], argument));
	return 0;
}

static const char *find_conflict(const struct annotate_options *r)
{
	const struct annotation *a = &r->annotation;

	if (!a->source && !a->assembly)
		return "there is nothing to show; give --source, --assembly or both";
	if (a->output_dir && (a->assembly || !*a->output_dir))
		return "--output-dir is a folder for source files; give one, and leave out "
		       "--assembly";
	if (a->base_dirs.count && !a->search_dirs.count)
		return "--base-dirs says only where sources were; add --search-dirs for where they "
		       "are";
	if (r->query.frames == FRAMES_SCRIPT && a->assembly)
		return "a script has no machine code; give only --source with --frames=script";
	if (r->has_params && !a->assembly)
		return "--objdump-params is for the disassembler; add --assembly";
	return NULL;
}

static bool wants_colour(const struct annotate_options *r)
{
	const char *terminal = getenv("TERM"), *off = getenv("NO_COLOR");

	if (r->colour != COLOUR_AUTO || r->annotation.output_dir)
		return r->colour == COLOUR_ALWAYS;
	return isatty(STDOUT_FILENO) && !(off && *off) &&
	       !(terminal && strcmp(terminal, "dumb") == 0);
}

static int annotate(struct annotate_options *r, struct errmsg *err)
{
	struct annotation *a = &r->annotation;
	struct profile profile = { 0 };
	int result;

	if (find_conflict(r))
		return errmsg_set(err, -EINVAL, "%s", find_conflict(r));
	/*
	 * Threads wait in the kernel or the C library, so a wait is charged to the program's line
	 * that called those.
	 */
	r->query.charges_program =
		r->query.load.time != TIME_CPU && r->query.frames != FRAMES_SCRIPT;
	r->query.load.merge |= r->query.charges_program ? 0 : MERGE_LIB;
	result = axis_load(&r->query,
			   RESOLVE_SYMBOLS | RESOLVE_ALL_SYMBOLS | RESOLVE_LINES |
				   (r->query.charges_program ? RESOLVE_STACKS : 0),
			   &profile, err);
	if (result == 0 && profile.baseline)
		result = errmsg_set(err, -EINVAL,
				    "a differential cannot be annotated; use tallyreport for it");
	if (result == 0 && axis_choose(&profile, err) < 0)
		result = -EINVAL;
	if (result == 0) {
		a->profile = &profile;
		a->threshold = r->query.threshold;
		a->demangle = r->query.demangle;
		a->root = r->query.search.root;
		a->colour = wants_colour(r);
		result = a->assembly ? annotate_assembly(a, err) : annotate_source(a, err);
		a->profile = NULL;
	}
	profile_free(&profile);
	return result < 0 ? result : output_close(stdout, NULL, err);
}

int main(int argc, char **argv)
{
	const struct poptOption options[] = {
		OPTIONS_GROUP(own_options, "What to show:"),
		OPTIONS_GROUP(cmdline_choice_options, "Which samples:"),
		OPTIONS_GROUP(cmdline_place_options, "Other options:"), POPT_TABLEEND
	};
	struct annotate_options r = { .annotation.command_line = output_command_line(argc, argv) };
	struct cmdline cmdline = { .program = "tallyannotate",
				   .usage = "--source|--assembly [OPTION...] [SPECIFICATION...]",
				   .options = options,
				   .query = &r.query,
				   .take = take_option,
				   .state = &r };
	struct errmsg err;
	int result = cmdline_parse(&cmdline, argc, argv, &err);

	if (result == 0)
		result = annotate(&r, &err);
	query_free(&r.query);
	strlist_free(&r.annotation.search_dirs);
	strlist_free(&r.annotation.base_dirs);
	strlist_free(&r.annotation.include_files);
	strlist_free(&r.annotation.exclude_files);
	return log_result(result, &err);
}
