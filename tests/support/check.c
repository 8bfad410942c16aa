/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "tests/support/check.h"

#include <sys/wait.h>

#include "libutil/os/file.h"

static uint64_t seed = 1, draws;

void check_fail(const char *file, int line, const char *format, ...)
{
	va_list args;

	printf("# %s:%d (TALLY_SEED=%" PRIu64 "): ", file, line, seed);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
	fflush(stdout);
	abort();
}

void check_numbers(const char *file, int line, const char *what, uint64_t got, uint64_t want)
{
	if (got != want)
		check_fail(file, line, "%s is %" PRId64 ", not %" PRId64, what, (int64_t)got,
			   (int64_t)want);
}

void check_strings(const char *file, int line, const char *what, const char *got, const char *want)
{
	if (got != want && (!got || !want || strcmp(got, want) != 0))
		check_fail(file, line, "%s is '%s', not '%s'", what, got ? got : "(null)",
			   want ? want : "(null)");
}

uint64_t check_random(uint64_t bound)
{
	return hash_mix(hash_mix(seed) + ++draws) % bound;
}

/* By descriptors, as a path may be longer than the kernel takes. */
static void remove_entry(int dir, const char *name, UNUSED void *context)
{
	if (unlinkat(dir, name, 0) == 0 || errno == ENOENT)
		return;
	file_for_each(dir, name, remove_entry, NULL);
	CHECK(unlinkat(dir, name, AT_REMOVEDIR) == 0);
}

void check_remove(const char *path)
{
	remove_entry(AT_FDCWD, path, NULL);
}

struct table_shape check_table_shape(const struct htable *table)
{
	struct table_shape shape = { .entries = table->count, .buckets = table->mask + 1 };

	for (size_t i = 0; i < shape.buckets; i++) {
		size_t length = 0;

		htable_for_each_match(node, table, i)
			shape.probes += ++length;
		shape.longest = MAX(shape.longest, length);
	}
	return shape;
}

void check_write_file(const char *path, const void *data, size_t size)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);

	CHECK(fd >= 0 && file_write_at(fd, data, size, 0) == 0);
	close(fd);
}

static bool passes(const struct test *test)
{
	char dir[4096];
	int status = -1;
	pid_t child;

	snprintf(dir, sizeof(dir), "%s/tally-test-XXXXXX",
		 getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
	CHECK(mkdtemp(dir));
	fflush(stdout);
	child = fork();
	if (child == 0) {
		CHECK(chdir(dir) == 0);
		test->run();
		exit(0);
	}
	waitpid(child, &status, 0);
	check_remove(dir);
	return status == 0;
}

int check_run(const struct test *tests, size_t count)
{
	const char *chosen = getenv("TALLY_SEED");
	bool failed = false;

	if (chosen)
		seed = strtoull(chosen, NULL, 0);
	for (size_t i = 0; i < count; i++) {
		bool ok = passes(&tests[i]);

		printf("%s %s\n", ok ? "ok" : "not ok", tests[i].name);
		failed |= !ok;
	}
	return failed;
}
