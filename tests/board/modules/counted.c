/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A module with a function that is called a known number of times from each of two others. */
#include <linux/module.h>

#include "parameter.h"

static volatile unsigned int sink;

static noinline __used void take_time(void)
{
	unsigned int i;

	for (i = 0; i < 500; i++)
		sink++;
}

/* The profiler of an ARM kernel without frame pointers misses functions that make no call. */
static noinline __used void counted_function_with_a_name_too_long_for_the_profiler(void)
{
	take_time();
	sink++;
}

static noinline __used void counted_first(unsigned int times)
{
	while (times--)
		counted_function_with_a_name_too_long_for_the_profiler();
	sink += 1;
}

static noinline __used void counted_second(unsigned int times)
{
	while (times--)
		counted_function_with_a_name_too_long_for_the_profiler();
	sink += 2;
}

/* Takes "N M". */
static int run(const char *text, PARAMETER *parameter)
{
	unsigned int first, second;

	if (sscanf(text, "%u %u", &first, &second) != 2)
		return -EINVAL;
	counted_first(first);
	counted_second(second);
	return 0;
}
ACTION(run);

MODULE_DESCRIPTION("Makes calls for Tally's tests");
MODULE_LICENSE("GPL");
