/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Moves and removes whole sessions in DIR/samples.  Each change takes effect at one rename, which a
 * reader or a crash sees wholly or not at all.  Files in a session's folder that are not Tally's
 * are then put back at the paths that they had.  Functions return 0 or more, or -errno.
 */
#ifndef TALLY_LIBDB_SESSION_FOLDER_H
#define TALLY_LIBDB_SESSION_FOLDER_H

/* Returns 1, or 0 if "from" holds no commit record.  -EEXIST if the name is taken. */
int folder_rename(int samples, const char *from, const char *to);

/* The same, but a session that has the name is discarded. */
int folder_replace(int samples, const char *from, const char *to);

int folder_discard(int samples, const char *name);

#endif
