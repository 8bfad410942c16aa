/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --run and --pid: a collector that lasts only as long as this command does. */
#ifndef TALLY_CONTROL_FOLLOW_H
#define TALLY_CONTROL_FOLLOW_H

#include "libutil/config/config.h"

/*
 * Both add to the collector's arguments, and say how many samples it recorded.  This one samples
 * until the process ends or a signal comes.  With a NULL pid, the arguments say what to sample.
 */
int follow_process(const struct config *config, struct strlist *arguments, const char *pid,
		   struct errmsg *err);

/* Sets *status as waitpid() does; for a command that cannot be run, as a shell would.  Of several
 * runs it is that of the first to fail; and one that a signal ends is the last. */
int follow_command(const struct config *config, struct strlist *arguments,
		   const char *const *command, unsigned runs, int *status, struct errmsg *err);

/* Has the collector read a recording, which the arguments name, and says what came of it. */
int follow_import(const struct config *config, const struct strlist *arguments, struct errmsg *err);

#endif
