/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs tallyd, which is found beside this program. */
#ifndef TALLY_CONTROL_LAUNCH_H
#define TALLY_CONTROL_LAUNCH_H

#include "libutil/config/config.h"

/* The error code for a failure that tallyd has logged itself, so that we do not log it again. */
#define LAUNCH_ALREADY_LOGGED (-ECHILD)

/* For finding ourselves where there is no /proc. */
void launch_set_argv0(const char *argv0);

/* Says that this program has the collector in it, so that no other file is looked for. */
void launch_use_own_file(void);

/*
 * Starts tallyd with exactly these settings and these further arguments.  Unless "keep" is -1, it
 * inherits that descriptor and leaves our terminal.  Returns its pid or an error.
 */
pid_t launch_start(const struct config *config, const struct strlist *arguments, int keep,
		   struct errmsg *err);

/* Reaps it.  Returns 0 if it succeeded. */
int launch_wait(pid_t pid, struct errmsg *err);

/* The result of launch_wait() for a status that the caller has reaped itself. */
int launch_explain(int status, struct errmsg *err);

/* These start it and wait for it, with several arguments or with one. */
int launch_run(const struct config *config, const struct strlist *arguments, struct errmsg *err);
int launch_ask(const struct config *config, const char *argument, struct errmsg *err);

/*
 * Fills zeroed settings with those that launch_start() gave a running collector.  False if that was
 * started in another way, or /proc does not say.  They need settings_free() either way.
 */
bool launch_recall(pid_t pid, struct settings *settings);

/* Adds "--option=value".  False if memory runs out. */
bool launch_add_option(struct strlist *arguments, const char *option, const char *value);

#endif
