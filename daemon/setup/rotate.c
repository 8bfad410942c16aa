/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/setup/rotate.h"

#include "libdb/session/reader.h"
#include "libutil/os/log.h"
#include "libutil/os/path.h"

int rotate_session(struct session *session, struct errmsg *err)
{
	char *path = path_join(session->path, SESSION_CURRENT_PATH);
	struct db_snapshot old;
	bool is_of_system;
	int result;

	if (!path)
		return errmsg_nomem(err);
	is_of_system = db_snapshot_open(&old, path, false, err) == 0 && old.run_count &&
		       old.runs->scope == DB_SCOPE_SYSTEM && old.totals.n[STAT_RECORDED];
	db_snapshot_close(&old);
	free(path);
	result = session_rotate(session, err);
	if (result == 0 && is_of_system)
		log_line("warning: the whole-system profile has moved to %s/" SESSION_SAMPLES
			 "/" SESSION_PREVIOUS ", which the next run replaces; rename it to keep it",
			 session->path);
	return result;
}
