/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the programs' command lines have in common.  It is all inline, so that popt stays beside
 * each main() and out of the library.
 */
#ifndef TALLY_LIBUTIL_CONFIG_OPTIONS_H
#define TALLY_LIBUTIL_CONFIG_OPTIONS_H

#include <popt.h>

#include "libutil/config/settings.h"
#include "libutil/os/path.h"

/* Values for popt to return.  A program's own are below these. */
enum {
	OPTION_SETTING = 1000, /* plus a setting_id */
	OPTION_NO_VMLINUX = OPTION_SETTING + SETTING_COUNT,
	OPTION_HELP,
	OPTION_USAGE,
	OPTION_VERSION,
};

/* What options_parse() returns for an option that is in no table. */
#define OPTIONS_UNKNOWN (-ENOPROTOOPT)

/* Rows of a table.  A letter of 0 means that there is no short form. */
/* clang-format off */
#define OPTIONS_FLAG(name, letter, value, help) \
	{ name, letter, POPT_ARG_NONE, NULL, value, help, NULL }
#define OPTIONS_VALUE(name, letter, value, argument, help) \
	{ name, letter, POPT_ARG_STRING, NULL, value, help, argument }
#define OPTIONS_OPTIONAL(name, letter, value, argument, help) \
	{ name, letter, POPT_ARG_STRING | POPT_ARGFLAG_OPTIONAL, NULL, value, help, argument }
#define OPTIONS_GROUP(table, title) \
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)(table), 0, title, NULL }

#define OPTIONS_HELP \
	OPTIONS_FLAG("help", '?', OPTION_HELP, "show this help"), \
	OPTIONS_FLAG("usage", 0, OPTION_USAGE, "list the options briefly"), \
	OPTIONS_FLAG("version", 'v', OPTION_VERSION, "show the version")
/* clang-format on */

/* A table for OPTIONS_GROUP with every setting. */
static inline struct poptOption *options_for_settings(void)
{
	static struct poptOption table[SETTING_COUNT + 2] = {
		[SETTING_COUNT] = OPTIONS_FLAG("no-vmlinux", 0, OPTION_NO_VMLINUX,
					       "leave kernel samples unnamed"),
	};

	for (int id = 0; id < SETTING_COUNT; id++) {
		const struct setting *s = &settings_table[id];

		table[id] = (struct poptOption)OPTIONS_VALUE(
			s->option, s->letter, OPTION_SETTING + id, s->argument, s->help);
	}
	table[SETTING_COUNT_CALLS].argInfo |= POPT_ARGFLAG_OPTIONAL;
	table[SETTING_OFF_CPU].argInfo |= POPT_ARGFLAG_OPTIONAL;
	return table;
}

/* Takes an option from that table. */
static inline int options_set(struct settings *s, int option, const char *argument,
			      struct errmsg *err)
{
	if (option == OPTION_NO_VMLINUX)
		return settings_set(s, SETTING_VMLINUX, "none", err);
	return settings_set(s, (enum setting_id)(option - OPTION_SETTING), argument, err);
}

/* "flags" are popt's, and "usage" follows the name in --help.  Needs poptFreeContext(). */
static inline poptContext options_open(const char *program, int argc, char **argv,
				       const struct poptOption *table, unsigned flags,
				       const char *usage)
{
	poptContext context = poptGetContext(program, argc, (const char **)(void *)argv, table,
					     POPT_CONTEXT_NO_EXEC | flags);

	poptSetOtherOptionHelp(context, usage);
	return context;
}

/* Whether a program was started under one of OProfile's names. */
static inline bool options_is_oprofiles(const char *argv0)
{
	return strncmp(path_base(argv0), "op", 2) == 0;
}

static inline void options_answer(poptContext context, const char *program, int option)
{
	const char *name = path_base(poptGetInvocationName(context));

	if (option == OPTION_HELP)
		poptPrintHelp(context, stdout, 0);
	else if (option == OPTION_USAGE)
		poptPrintUsage(context, stdout, 0);
	else if (options_is_oprofiles(name)) /* scripts ask which OProfile */
		printf("%s: oprofile 0.9.9 compatible (%s)\n", name, PACKAGE_STRING);
	else
		printf("%s: %s\n", program, PACKAGE_STRING);
}

/*
 * Passes each option to take(), with its argument or "".  Returns 0, an error, or 1 after
 * answering a request for help or the version.
 */
static inline int options_parse(poptContext context, const char *program,
				int (*take)(void *, int, const char *, struct errmsg *),
				void *state, struct errmsg *err)
{
	int option, result = 0;

	while (result == 0 && (option = poptGetNextOpt(context)) != -1) {
		char *argument;

		if (option < 0)
			return errmsg_set(err,
					  option == POPT_ERROR_BADOPT ? OPTIONS_UNKNOWN : -EINVAL,
					  "%s: %s; see %s --help",
					  poptBadOption(context, POPT_BADOPTION_NOALIAS),
					  poptStrerror(option), program);
		if (option >= OPTION_HELP) {
			options_answer(context, program, option);
			return 1;
		}
		argument = poptGetOptArg(context);
		result = take(state, option, argument ? argument : "", err);
		free(argument);
	}
	return result;
}

#endif
