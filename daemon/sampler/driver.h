/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Loads and unloads the kernel modules that samplers use.  Needs no shell and no modprobe. */
#ifndef TALLY_DAEMON_SAMPLER_DRIVER_H
#define TALLY_DAEMON_SAMPLER_DRIVER_H

/*
 * The module's file beside this program or under /lib/modules, for the caller to free; or NULL.  It
 * may be compressed, when only modprobe can load it.
 */
char *driver_find(const char *name);

/* Returns 0, -ENOENT if it is not installed, or another error. */
int driver_load(const char *name, struct errmsg *err);

/* One that is not loaded is no error. */
int driver_unload(const char *name, struct errmsg *err);

#endif
