/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A parameter of a module that calls the function of its name when it is written. */
#ifndef TALLY_TESTS_BOARD_MODULES_PARAMETER_H
#define TALLY_TESTS_BOARD_MODULES_PARAMETER_H

#include <linux/module.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(2, 6, 36)
#define PARAMETER struct kernel_param
#define ACTION(name) module_param_call(name, name, NULL, NULL, 0200)
#else
#define PARAMETER const struct kernel_param
#define ACTION(name)                                                                               \
	static struct kernel_param_ops name##_ops = { .set = name };                               \
	module_param_cb(name, &name##_ops, NULL, 0200)
#endif

#endif
