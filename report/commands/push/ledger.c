/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/commands/push/ledger.h"

#include <sys/file.h>

#include "libdb/session/session.h"
#include "report/base/memory.h"

static int explain(const struct ledger *l, int result, struct errmsg *err)
{
	if (result == -EILSEQ)
		return errmsg_set(err, result,
				  "%s/" PUSHED_FOLDER "/%s is damaged; remove it, and all that the "
				  "server takes will be sent again",
				  l->dir, l->name);
	if (result == -EWOULDBLOCK)
		return errmsg_set(err, -EBUSY,
				  "another tallyreport is pushing %s to that server; end it first",
				  l->dir);
	return result < 0 ? errmsg_file(err, result,
					"cannot note in %s/" PUSHED_FOLDER " what is sent", l->dir)
			  : 0;
}

int ledger_open(struct ledger *l, const char *dir, const char *server, struct errmsg *err)
{
	struct session session;
	int result = session_open(&session, dir, false, err);

	*l = (struct ledger){ .dir = dir, .folder = -1, .lock = -1 };
	snprintf(l->name, sizeof(l->name), "%016" PRIx64, hash_string(0, server));
	if (result == 0)
		l->folder = session_make_folder(session.dir, PUSHED_FOLDER);
	session_close(&session);
	if (result < 0 || l->folder < 0)
		return result < 0 ? result : explain(l, l->folder, err);
	/* The file of marks is replaced, so it cannot hold the lock. */
	l->lock = path_open(l->folder, memory_intern_printf("%s.lock", l->name),
			    O_RDWR | O_CREAT | O_NOFOLLOW, SESSION_FILE_MODE);
	if (l->lock < 0 || flock(l->lock, LOCK_EX | LOCK_NB) < 0)
		return explain(l, l->lock < 0 ? l->lock : -errno, err);
	return explain(l, pushed_read(l->folder, l->name, &l->marks), err);
}

void ledger_close(struct ledger *l)
{
	if (l->lock >= 0)
		close(l->lock);
	if (l->folder >= 0)
		close(l->folder);
}

struct push_mark ledger_find(const struct ledger *l, const struct db_span *spans, size_t count)
{
	size_t index = pushed_find(&l->marks, spans, count);

	return index < l->marks.count ? l->marks.items[index] : (struct push_mark){ 0 };
}

int ledger_enter(struct ledger *l, const struct db_span *spans, size_t count,
		 const struct push_mark *mark, struct errmsg *err)
{
	pushed_replace(&l->marks, pushed_find(&l->marks, spans, count), mark);
	return explain(l, pushed_write(l->folder, l->name, &l->marks), err);
}
