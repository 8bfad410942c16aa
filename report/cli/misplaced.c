/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/cli/misplaced.h"

#include "libutil/base/spelling.h"
#include "libutil/config/settings.h"
#include "report/base/memory.h"

/* The options that only one report tool has, and those of tallyctl that are not settings. */
static const struct {
	const char *program, *options;
} owners[] = {
	{ "tallyreport",
	  " -l --symbols --details -g --debug-info --inline --total -c --callgraph --top-down "
	  "--bottom-up --calls --timeline --interval -w --show-address --accumulated --sort -r "
	  "--reverse-sort -% --global-percent -f --long-filenames -n --no-header --output-file "
	  "--by --format -X --xml --label --top --list-sessions --verify --archive "
	  "--diff --fail-over --push --follow " },
	{ "tallyannotate", " --source --assembly --output-dir -b --base-dirs --include-file "
			   "--exclude-file --objdump-params --color " },
	{ "tallyctl",
	  " --report --setup --start --start-daemon --dump --stop --shutdown --reset --save "
	  "--status --run --pid --check --list-events --init --deinit --no-vmlinux "
	  "--duration --append --replay --process --cgroup --children --repeat --import " },
};

static const char *owner_of(const char *option)
{
	for (size_t i = 0; i < ARRAY_SIZE(owners); i++)
		if (strstr(owners[i].options, memory_intern_printf(" %s ", option)))
			return owners[i].program;
	for (size_t i = 0; i < SETTING_COUNT; i++)
		if (option[1] == '-' && strcmp(option + 2, settings_table[i].option) == 0)
			return "tallyctl";
	return NULL;
}

static void consider_table(struct spelling *s, const struct poptOption *table)
{
	for (; table->longName || table->arg; table++) {
		if (table->longName)
			spelling_consider(s, table->longName);
		else
			consider_table(s, table->arg);
	}
}

void misplaced_explain(const char *word, const char *program, const struct poptOption *table,
		       struct errmsg *err)
{
	const char *option = memory_intern_printf("%.*s", (int)strcspn(word, "="), word);
	const char *owner = owner_of(option);
	struct spelling s = { .typed = option + strspn(option, "-") };

	/* Under one of OProfile's names, a program has only some of its options. */
	if (owner && strcmp(owner, program) != 0) {
		errmsg_set(err, 0, "%s is an option of %s; use that, or see %s --help", option,
			   owner, program);
		return;
	}
	if (text_starts_with(option, "--"))
		consider_table(&s, table);
	if (s.best)
		errmsg_set(err, 0, "%s: unknown option; did you mean --%s?", option, s.best);
}
