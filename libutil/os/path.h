/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Path names of any length.  Results that are strings are the caller's to free; NULL is ENOMEM. */
#ifndef TALLY_LIBUTIL_OS_PATH_H
#define TALLY_LIBUTIL_OS_PATH_H

/*
 * openat(), also for paths longer than PATH_MAX, and always close-on-exec.  Returns a descriptor
 * or -errno.
 */
int path_open(int dir, const char *path, int flags, mode_t mode);

/* Opens a directory, making it and its parents where they are missing.  Descriptor or -errno. */
int path_make_dir(const char *path, mode_t mode);

char *path_join(const char *dir, const char *name);

/*
 * A path as a user typed it where no shell saw it: a leading ~, ~USER, $NAME or ${NAME} is
 * expanded.  NULL, with a message, if that has no value.
 */
char *path_expand(const char *path, struct errmsg *err);

/* An absolute path without "." or doubled slashes, in which no link has been followed. */
char *path_absolute(const char *path);

/* The path without ".", doubled slashes, or a ".." that can be cancelled; by its text alone. */
char *path_tidy(const char *path);

/* As path_absolute(), with links followed as far as the path exists. */
char *path_resolve(const char *path);

/* Where a symbolic link points, or NULL. */
char *path_read_link(const char *path);

/* What is before the last slash, or "."; and what is after it, which is part of the argument. */
char *path_dir(const char *path);
const char *path_base(const char *path);

/* The executable that a shell would run for this command, or NULL with errno set. */
char *path_find_command(const char *command);

#endif
