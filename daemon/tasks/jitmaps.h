/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Keeps the lists in which JIT compilers name their code, /tmp/perf-PID.map or a jitdump.  By the
 * time of a report that path may be gone, or belong to another process, so each is kept under a key
 * of its own.
 */
#ifndef TALLY_DAEMON_TASKS_JITMAPS_H
#define TALLY_DAEMON_TASKS_JITMAPS_H

#include "daemon/tasks/tasks.h"

#include "daemon/images/jitcopy.h"
#include "libdb/session/writer.h"

#define JITMAPS_MAX 64 /* processes at a time; twice that between two calls of jitmaps_work() */

struct jitmaps {
	const struct session *session; /* NULL to keep nothing */
	struct jitmap {
		uint64_t key;
		uint32_t tgid, inner_tgid; /* the second is the one that it knows itself by */
		uid_t owner;		   /* ours, if the process had gone before we could ask */
		int64_t born_at; /* in seconds since 1970: a map older than this is another's */
		int fd;		 /* 0 until the map has been found */
		uint64_t inherited_size; /* of an ancestor's map at the fork; or 0 */
		unsigned quiet_looks;
		struct jitcopy copy;
	} * items;
	size_t count;
	bool has_dump; /* any process has had one */
	bool said_full;
};

/* Gives the key for a process that has been sampled in anonymous code, and watches for its map. */
uint64_t jitmaps_key(struct jitmaps *j, struct process *process);

/* After each drain: makes room to watch more. */
void jitmaps_work(struct jitmaps *j, struct db_pause pause);

/* Before each flush: copies what the maps have gained. */
void jitmaps_look(struct jitmaps *j, struct binaries *binaries, struct db_pause pause);

void jitmaps_close(struct jitmaps *j);

#endif
