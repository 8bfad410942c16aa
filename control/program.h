/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The first and the last step of main(), which tallyctl and operf share. */
#ifndef TALLY_CONTROL_PROGRAM_H
#define TALLY_CONTROL_PROGRAM_H

/* From now on a closed pipe makes our writes fail, and does not kill us. */
void program_start(const char *name, const char *argv0);

/* Gives a child the signal mask that we were started with. */
void program_restore_signals(void);

/*
 * Logs the error if result is one, and returns the exit status.  "status" is that of the command
 * that was followed, or 0.  If a signal killed the command, we die of it too.
 */
int program_finish(int result, const struct errmsg *err, int status);

#endif
