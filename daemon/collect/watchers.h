/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Passes samples on to those who watch the collector, without touching the session.  A watcher that
 * does not keep up misses messages, and is told how many samples those held.
 */
#ifndef TALLY_DAEMON_COLLECT_WATCHERS_H
#define TALLY_DAEMON_COLLECT_WATCHERS_H

#include "daemon/collect/sink.h"
#include "daemon/collect/store.h"
#include "daemon/tasks/tasks.h"

#define WATCHERS_MAX 4

struct watchers {
	const struct store *store;
	size_t count;
	struct watcher {
		int fd;
		uint64_t missed;
	} items[WATCHERS_MAX];

	/* The message that is being filled, without its head. */
	struct buf records;
	uint64_t samples;
	uint32_t serial, image_count;
	struct live_source {
		uint64_t region_start;
		uint32_t tid, cpu, tag, epoch;
	} source; /* of the last record */
};

/* Takes over a connection, unless there are too many. */
bool watchers_add(struct watchers *w, int fd);

/* Only while there are any.  The callers, innermost first, are those of the last sample. */
void watchers_tell(struct watchers *w, const struct sample *s, const struct thread *thread,
		   uint32_t tag, struct frame leaf);
void watchers_tell_callers(struct watchers *w, const struct process *process,
			   const struct frame *callers, size_t count);

/* Sends what there is, even if that is nothing, and drops those who have gone. */
void watchers_send(struct watchers *w);
void watchers_close(struct watchers *w);

#endif
