/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Adds to the current session.  The caller holds the session's lock.
 *
 * Invariants:
 *  - Committed bytes are never written again, so a reader needs no lock.
 *  - A commit syncs every file that it makes longer, and only then replaces the commit record.
 *    That rename is the one commit point: a kill or a power cut leaves all of a flush or none.
 *  - Whatever lies beyond the commit record is dropped or overwritten, so nothing counts twice.
 *  - A file that has gone or cannot be written stays listed, so that readers report it, and its
 *    key goes on in a new file of the next generation.
 *  - At most max_open sample files are open, the least recently used being closed first.
 */
#ifndef TALLY_LIBDB_SESSION_WRITER_H
#define TALLY_LIBDB_SESSION_WRITER_H

#include "libdb/format/commit.h"
#include "libdb/format/record.h"
#include "libdb/session/session.h"

struct db_writer;

/* Touches the disk only to read what is committed and to clear away what is not. */
struct db_writer *db_writer_open(struct session *session, size_t max_open, struct errmsg *err);

/* Drops what has not been committed.  Takes NULL. */
void db_writer_close(struct db_writer *w);

/* Appends whole blocks, or none, to the file of the image with this encoded record. */
int db_writer_append(struct db_writer *w, const struct buf *image, const struct buf *blocks,
		     struct errmsg *err);

/* Appends them to a file that is no image's. */
int db_writer_append_to(struct db_writer *w, uint64_t key, const struct buf *blocks,
			struct errmsg *err);

/* db_writer_rollback() takes back what was appended since the last checkpoint or commit. */
void db_writer_checkpoint(struct db_writer *w);
void db_writer_rollback(struct db_writer *w);

/* Called between the slow steps of a commit.  It must not use the writer. */
struct db_pause {
	void (*call)(void *context);
	void *context;
};

static inline void db_pause(struct db_pause pause)
{
	if (pause.call)
		pause.call(pause.context);
}

/*
 * Makes all that was appended durable and visible, with the windows that account for it.  After a
 * failure the commit can be tried again if the writer is intact.  If not, it may have got through.
 */
int db_writer_commit(struct db_writer *w, const struct db_run *run, const struct db_window *windows,
		     size_t count, struct db_pause pause, struct errmsg *err);

/*
 * Rewriting, when all has been committed.  db_writer_restart() gives a key a new, empty file.  Its
 * old ones stay in the session until they are dropped, and can be read until
 * db_writer_commit_rewrite() commits the change.  A file that is then empty leaves the session.
 * db_writer_read() brings the length that was listed up to date.  Functions return 0, a descriptor
 * or -errno.
 */
int db_writer_list(const struct db_writer *w, struct commit *commit);
int db_writer_restart(struct db_writer *w, uint64_t key);
void db_writer_drop(struct db_writer *w, const struct commit_file *file);
int db_writer_read(const struct db_writer *w, struct commit_file *file, struct stat *st);
int db_writer_extend(struct db_writer *w, uint64_t key, const struct buf *bytes);
int db_writer_commit_rewrite(struct db_writer *w, struct db_pause pause);

/* Makes a rewritten file seem cut short: readers warn, and it will say again what it is. */
void db_writer_mark_damaged(struct db_writer *w, uint64_t key);

/* The number of the next commit's first window. */
uint64_t db_writer_next_flush(const struct db_writer *w);

const struct stats *db_writer_totals(const struct db_writer *w);
size_t db_writer_open_files(const struct db_writer *w);

/* About how many bytes it has cost the disk since it was opened. */
uint64_t db_writer_written(const struct db_writer *w);

/* Whether it has committed any window, and so the record of its run. */
bool db_writer_has_run(const struct db_writer *w);

/* Whether there is a session, all of it committed. */
bool db_writer_is_committed(const struct db_writer *w);

/* False once a sync has failed, or someone has removed or moved the session. */
bool db_writer_is_intact(const struct db_writer *w);

const struct session *db_writer_session(const struct db_writer *w);

#endif
