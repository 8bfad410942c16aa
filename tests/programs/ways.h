/* SPDX-License-Identifier: GPL-2.0-or-later */
/* For programs that can run in several ways, chosen by name on the command line. */
#ifndef TALLY_TESTS_PROGRAMS_WAYS_H
#define TALLY_TESTS_PROGRAMS_WAYS_H

#include <stddef.h>
#include <string.h>

/* A table of them ends with a zeroed row. */
struct way {
	const char *name;
	void (*run)(void);
};

#define WAY(function) .name = #function, .run = function

/* Returns the program's exit status. */
static inline int run_way(const struct way *way, int argc, char **argv)
{
	for (; argc > 1 && way->name; way++) {
		if (strcmp(argv[1], way->name) == 0) {
			way->run();
			return 0;
		}
	}
	return 2;
}

#endif
