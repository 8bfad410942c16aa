/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Gives each target what has once made it fail, from found/TARGET-*, and seeded noise. */

#include "libutil/os/file.h"
#include "tests/fuzz/targets.h"
#include "tests/support/check.h"

static void findings_stay_fixed(void)
{
	struct strlist names = { 0 };
	const char *source = getenv("TALLY_SOURCE");
	int dir = openat(open(source ? source : ".", O_RDONLY), "tests/fuzz/found", O_RDONLY);
	size_t replayed = 0;

	CHECK(file_list(dir, ".", &names) == 0);
	for (size_t i = 0; i < names.count; i++) {
		for (const struct fuzz_target *t = fuzz_targets; t->name; t++) {
			struct buf input = { 0 };

			if (!text_starts_with(names.items[i], t->name))
				continue;
			CHECK(file_read(dir, names.items[i], 1 << 20, &input) == 0);
			t->run(input.data, input.size);
			buf_free(&input);
			replayed++;
		}
	}
	CHECK(replayed && replayed == names.count);
	strlist_free(&names);
}

static void noise_is_survived(void)
{
	_Alignas(8) uint8_t input[256];

	for (const struct fuzz_target *t = fuzz_targets; t->name; t++) {
		for (int round = 0; round < 200; round++) {
			for (size_t i = 0; i < sizeof(input); i++)
				input[i] = (uint8_t)check_random(check_random(3) ? 9 : 256);
			t->run(input, (size_t)check_random(sizeof(input)));
		}
	}
}

int main(void)
{
	static const struct test tests[] = { TEST(findings_stay_fixed), TEST(noise_is_survived) };

	return check_run(tests, ARRAY_SIZE(tests));
}
