/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A module that uses known amounts of time: in its init code for init_ms, and in two text sections,
 * three parts to one, for the milliseconds written to its parameter "run".  NAMED() makes its
 * names.
 */
#ifndef TALLY_TESTS_BOARD_MODULES_HOT_H
#define TALLY_TESTS_BOARD_MODULES_HOT_H

#include <linux/module.h>
#include <linux/sched.h>

#include "parameter.h"

#define CPU_TIME (*(volatile u64 *)&current->se.sum_exec_runtime)

#define BURNER(name, placement, seed)                                                              \
	static noinline __used void placement name(unsigned int ms)                                \
	{                                                                                          \
		u64 end = CPU_TIME + (u64)ms * NSEC_PER_MSEC;                                      \
		volatile unsigned int sink = seed;                                                 \
		unsigned int i;                                                                    \
		while (CPU_TIME < end) {                                                           \
			for (i = 0; i < 20000; i++)                                                \
				sink = sink * 3 + (seed);                                          \
			cond_resched();                                                            \
		}                                                                                  \
	}

BURNER(NAMED(cold_before), , 1)
BURNER(NAMED(main), , 2)
BURNER(NAMED(cold_after), , 3)
BURNER(NAMED(cold_aside), __attribute__((section(".text.aside"))), 4)
BURNER(NAMED(aside), __attribute__((section(".text.aside"))), 5)
BURNER(NAMED(init), __init, 6)

static unsigned int init_ms;
module_param(init_ms, uint, 0);

static int run(const char *text, PARAMETER *parameter)
{
	unsigned int ms;
	int result = sscanf(text, "%u", &ms) == 1 ? 0 : -EINVAL;

	if (!result) {
		NAMED(main)(ms / 4 * 3);
		NAMED(aside)(ms / 4);
	}
	return result;
}

ACTION(run);

static int __init begin(void)
{
	NAMED(init)(init_ms);
	return 0;
}

static void __exit end(void)
{
}

module_init(begin);
module_exit(end);
MODULE_DESCRIPTION("Burns time for Tally's tests");
MODULE_LICENSE("GPL");

#endif
