/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Unit tests.  Each prints "ok NAME" or "not ok NAME", which tests/run.py adds up. */
#ifndef TALLY_TESTS_SUPPORT_CHECK_H
#define TALLY_TESTS_SUPPORT_CHECK_H

struct test {
	const char *name;
	void (*run)(void);
};

/* clang-format off */
#define TEST(function) { #function, function }
/* clang-format on */

/* Runs each in a process of its own, in an empty working directory.  Returns the exit status. */
int check_run(const struct test *tests, size_t count);

/* A failed check ends the test. */
_Noreturn void check_fail(const char *file, int line, const char *format, ...) PRINTF_LIKE(3, 4);
void check_numbers(const char *file, int line, const char *what, uint64_t got, uint64_t want);
void check_strings(const char *file, int line, const char *what, const char *got, const char *want);

#define CHECK(condition) ((condition) ? (void)0 : check_fail(__FILE__, __LINE__, "%s", #condition))
#define CHECK_EQ(got, want)                                                                        \
	check_numbers(__FILE__, __LINE__, #got, (uint64_t)(got), (uint64_t)(want))
#define CHECK_STR(got, want) check_strings(__FILE__, __LINE__, #got, got, want)

/* From 0 to below the bound.  The seed is TALLY_SEED, or 1, and is printed with a failure. */
uint64_t check_random(uint64_t bound);

void check_write_file(const char *path, const void *data, size_t size);

/* Removes a file, or a directory and all below it.  A missing one is no error. */
void check_remove(const char *path);

/* What lookups in a table cost. */
struct table_shape {
	size_t entries, buckets;
	size_t probes;	/* nodes visited in finding every entry once */
	size_t longest; /* nodes in the longest chain */
};

struct table_shape check_table_shape(const struct htable *table);

#endif
