/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Borrows the kernel's function profiler, and gives it back.
 *
 * We take it only if all of its settings are at their defaults, so those are what is put back.  The
 * tracing instance "tally" marks it as ours.  A file of it is held open, which keeps the instance
 * from being removed: one that can be removed was left by a collector that was killed.
 */
#ifndef TALLY_DAEMON_FTRACE_TRACEFS_H
#define TALLY_DAEMON_FTRACE_TRACEFS_H

#include "libutil/os/lines.h"

#define TRACEFS_OURS "instances/tally/"

struct tracefs {
	int dir;      /* -1 unless it has been taken */
	int held;     /* the file that keeps our instance from being removed */
	bool mounted; /* by us */
};

/* Mounts tracefs if need be.  A failure leaves all as it was; giving back is then harmless. */
int tracefs_take(struct tracefs *t, struct errmsg *err);
void tracefs_give_back(struct tracefs *t);

/* Puts back what a killed collector has left, if there is anything. */
void tracefs_recover(void);

/* Names are of files under the top of the tree.  These return 0 or -errno. */
int tracefs_write(const struct tracefs *t, const char *name, const char *text);
int tracefs_open_lines(const struct tracefs *t, const char *name, struct lines *lines);

/* Makes a filter hold the functions that match a list of globs. */
int tracefs_set_filter(const struct tracefs *t, const char *name, const char *globs,
		       struct errmsg *err);

#endif
