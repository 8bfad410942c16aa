/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/setup/advice.h"

#include <sys/utsname.h>

#include "daemon/images/kernel/running.h"
#include "daemon/sampler/perf/open.h"
#include "daemon/sampler/sampler.h"

static void print_line(const char *label, const char *verdict, const char *text)
{
	printf("%-10s%s", label, verdict);
	text_print(stdout, text);
	putchar('\n');
}

static void print_machine(const struct config *config)
{
	long cpus = sysconf(_SC_NPROCESSORS_ONLN);
	struct running_kernel kernel;
	const char *counters = NULL;
	struct utsname system;

	uname(&system);
	running_kernel_read(&kernel);
	printf("%-10sLinux %s on %s, %ld CPU%s, as %s\n", "Machine", system.release, system.machine,
	       cpus, cpus == 1 ? "" : "s", geteuid() == 0 ? "root" : "an ordinary user");
	print_line("Session", "", config->session_dir);
	print_line("Names", "",
		   kernel.text ? "the kernel's come from kallsyms"
		   : kernel.has_symbols
			   ? "the kernel hides its addresses from this user; run as root to name "
			     "its functions"
			   : "the kernel has no kallsyms; give tallyreport --vmlinux=FILE with its "
			     "vmlinux or System.map, and -p with its modules");
	perf_try_cycles(&counters);
	print_line("Counters", "", counters ? counters : "perf can sample the hardware counters");
	putchar('\n');
}

/* Returns the widest scope in which the sampler works, or -1. */
static int print_sampler(const struct sampler_ops *ops, const struct settings *settings)
{
	struct sampler s = { .ops = ops, .settings = settings };
	struct errmsg whole, one;

	if (ops->check(&s, &whole) == 0) {
		print_line(ops->name, "works, and sees ", ops->sees);
		return DB_SCOPE_SYSTEM;
	}
	s.target.scope = DB_SCOPE_COMMAND;
	if (ops->check(&s, &one) < 0) {
		print_line(ops->name, "does not work: ", one.text);
		return -1;
	}
	print_line(ops->name, "works for --run and --pid only: ", whole.text);
	return DB_SCOPE_COMMAND;
}

bool advice_print(const struct config *config)
{
	const char *for_system = NULL, *for_command = NULL; /* what --sampler=auto would take */

	print_machine(config);
	for (size_t i = 0; samplers[i]; i++) {
		const struct sampler_ops *ops = samplers[i];
		int scope = ops->foreign ? -1 : print_sampler(ops, &config->settings);

		if (ops->automatic && !for_system && scope == DB_SCOPE_SYSTEM)
			for_system = ops->name;
		if (ops->automatic && !for_command && scope >= 0)
			for_command = ops->name;
	}
	putchar('\n');
	if (for_system)
		printf("Next: tallyctl --start samples the whole system with the %s sampler.\n",
		       for_system);
	else if (for_command)
		printf("Next: tallyctl --run -- COMMAND samples one command with the %s sampler.  "
		       "For the whole\nsystem, %s.\n",
		       for_command,
		       geteuid() == 0 ? "build tally.ko as doc/boards.md describes"
				      : "run as root");
	else
		puts("Next: supply what one of the samplers above lacks.");
	return for_command;
}
