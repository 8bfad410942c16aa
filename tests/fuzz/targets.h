/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One entry for each parser of our own.  They work in the current directory. */
#ifndef TALLY_TESTS_FUZZ_TARGETS_H
#define TALLY_TESTS_FUZZ_TARGETS_H

struct fuzz_target {
	const char *name;
	void (*run)(const uint8_t *data, size_t size);
};

/* Ends with a NULL name. */
extern const struct fuzz_target fuzz_targets[];

#endif
