/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The sessions that a session directory holds. */
#ifndef TALLY_REPORT_MODEL_SELECT_SAVED_H
#define TALLY_REPORT_MODEL_SELECT_SAVED_H

/* Adds their names, sorted, "current" among them.  A missing directory has none. */
int saved_list(const char *session_dir, struct strlist *names, struct errmsg *err);

/* Whether there is one of this name, or at this path. */
bool saved_exists(const char *session_dir, const char *name);

#define ARCHIVE_SESSION "var/lib/tally"

/* The folder of a session, given by its name, its path or that of its directory; interned. */
const char *saved_path(const char *session_dir, const char *name);

/* The session directory in an archive, interned; or NULL. */
const char *saved_archive_dir(const char *archive, struct errmsg *err);

/* The session of an archive that is read if none is named: its only one, or else "current". */
const char *saved_archive_default(const char *archive_dir);

#endif
