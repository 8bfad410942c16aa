/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether another user could have tampered with a directory.  Root and we ourselves are trusted. */
#ifndef TALLY_LIBUTIL_OS_TRUST_H
#define TALLY_LIBUTIL_OS_TRUST_H

/*
 * Opens a directory one name at a time, and refuses to follow another user's symbolic link.  With a
 * mode other than 0 it makes what is missing.  "what" is for messages.  A descriptor or an error.
 */
int trust_open_dir(const char *path, mode_t mode, const char *what, struct errmsg *err);

/* Refuses a name in "dir" that is a link, or is another's to write in.  It need not exist. */
int trust_folder(int dir, const char *name, const char *shown, struct errmsg *err);

#endif
