/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --run and --pid: a collector that lasts only as long as this command does. */
#ifndef TALLY_CONTROL_FOLLOW_H
#define TALLY_CONTROL_FOLLOW_H

#include "libutil/config/config.h"

/*
 * Samples until the process ends or a signal arrives, and logs how many samples were recorded.
 * With a NULL pid, the arguments select what to sample.  Adds to the collector's arguments.
 */
int follow_process(const struct config *config, struct strlist *arguments, const char *pid,
		   struct errmsg *err);

/*
 * The same for a command, which it runs this many times or until a signal ends a run.  Sets *status
 * as waitpid() does, from the first run that fails; for a command that cannot be run, to 126 or 127
 * as a shell would.
 */
int follow_command(const struct config *config, struct strlist *arguments,
		   const char *const *command, unsigned runs, int *status, struct errmsg *err);

/* Has the collector import the perf.data that the arguments name, and logs the totals. */
int follow_import(const struct config *config, const struct strlist *arguments, struct errmsg *err);

#endif
