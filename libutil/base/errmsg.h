/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Error messages.  The layer that knows the cause writes the message and returns a negative errno
 * value; its callers pass both up, and the program prints the message once.
 */
#ifndef TALLY_LIBUTIL_BASE_ERRMSG_H
#define TALLY_LIBUTIL_BASE_ERRMSG_H

#include "libutil/base/macros.h"

struct errmsg {
	char text[2048]; /* a longer message loses its middle, and so keeps its remedy */
};

/* Returns code.  The arguments may include err->text. */
int errmsg_set(struct errmsg *err, int code, const char *format, ...) PRINTF_LIKE(3, 4);
void errmsg_vset(struct errmsg *err, const char *format, va_list args) PRINTF_LIKE(2, 0);

/* For file operations: adds what code means and the usual remedy.  Returns code. */
int errmsg_file(struct errmsg *err, int code, const char *format, ...) PRINTF_LIKE(3, 4);

/* Returns -ENOMEM. */
int errmsg_nomem(struct errmsg *err);

/* Whether the error says that we lack memory or descriptors, and so nothing of a file. */
bool errmsg_is_shortage(int code);

/* Ends the program, for an assertion that has failed. */
_Noreturn void errmsg_abort(const char *file, int line);

#endif
