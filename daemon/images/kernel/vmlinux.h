/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Checks the file that the user gives for kernel names. */
#ifndef TALLY_DAEMON_IMAGES_KERNEL_VMLINUX_H
#define TALLY_DAEMON_IMAGES_KERNEL_VMLINUX_H

#include "daemon/images/kernel/running.h"

/* Fails if it is no vmlinux or System.map, or can be shown to belong to another kernel. */
int vmlinux_check(const char *path, const struct running_kernel *kernel, struct errmsg *err);

#endif
