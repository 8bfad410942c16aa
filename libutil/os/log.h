/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Messages for the user: one harmless line each, on standard error.  For programs only. */
#ifndef TALLY_LIBUTIL_OS_LOG_H
#define TALLY_LIBUTIL_OS_LOG_H

/* Sets the name that starts each line. */
void log_as(const char *program);

/* From now on lines start with the time instead, as in a log. */
void log_with_time(void);

void log_line(const char *format, ...) PRINTF_LIKE(1, 2);

/*
 * Shows how far long work has come, if standard error is a terminal and the program has run for a
 * while.  The line goes with the next message, or when this is called with NULL.
 */
void log_progress(const char *doing, const char *what, size_t done, size_t all);

/* Says err if code is negative.  Returns the exit status that goes with code: 0 or 1. */
int log_result(int code, const struct errmsg *err);

#endif
