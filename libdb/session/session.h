/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The session directory: its layout, its lock, and the changes that replace a whole session.
 *
 * Everything is reached from one descriptor, so the directory's own path may have any length.
 */
#ifndef TALLY_LIBDB_SESSION_SESSION_H
#define TALLY_LIBDB_SESSION_SESSION_H

#include "libdb/format/layout.h"

#include "libutil/ipc/stats.h"

/* Without "create", a missing directory gives -ENOENT.  session_close() is safe after a failure. */
int session_open(struct session *s, const char *path, bool create, struct errmsg *err);
void session_close(struct session *s);

/*
 * Only the holder of the lock changes samples.  It is an fcntl() lock, so it dies with its holder.
 * A collector holds it for life, and waits a little for a tool that has it.  A tool gets -EBUSY at
 * once.
 */
enum session_role {
	SESSION_COLLECTOR,
	SESSION_TOOL
};

int session_lock(struct session *s, enum session_role role, struct errmsg *err);

/* The pid of the collector; 0 if there is none, -1 if it is in another pid namespace. */
pid_t session_collector(const struct session *s);
pid_t session_collector_in(const char *path);

/* Whether the directory and its lock are still where they were. */
bool session_is_intact(const struct session *s);

/* Checks a name to save under. */
int session_check_name(const char *name, struct errmsg *err);

/* These need the lock.  session_save() returns 1, or 0 if there was nothing to save. */
int session_save(struct session *s, const char *name, struct errmsg *err);
int session_reset(struct session *s, struct errmsg *err);
int session_rotate(struct session *s, struct errmsg *err); /* "current" replaces "previous" */

/* What has been committed to the current session; zeros if nothing. */
int session_totals(const struct session *s, struct stats *totals, struct errmsg *err);

#endif
