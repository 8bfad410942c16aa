/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Passes samples on to those who watch the collector, without touching the session.  A watcher that
 * does not keep up misses messages, and is told how many samples those held.
 */
#ifndef TALLY_DAEMON_COLLECT_WATCHERS_H
#define TALLY_DAEMON_COLLECT_WATCHERS_H

#include "daemon/tasks/tasks.h"
#include "libdb/aggregate/stacks.h"

#define WATCHERS_MAX 4

struct watchers {
	size_t count;
	struct watcher {
		int fd;
		uint64_t missed;
	} items[WATCHERS_MAX];

	/* The message that is being filled, without its head. */
	struct buf records;
	uint64_t samples;
	uint32_t serial, image_count;
	const struct process *process; /* of the last source; only to be compared */
	const struct binary *app;
	uint32_t tgid;
	uint64_t region_start;
};

/* Takes over a connection, unless there are too many. */
bool watchers_add(struct watchers *w, int fd);

/* Only while there are any. */
void watchers_tell(struct watchers *w, const struct process *process, struct frame leaf,
		   uint32_t count);

/* Sends what there is, even if that is nothing, and drops those who have gone. */
void watchers_send(struct watchers *w);
void watchers_close(struct watchers *w);

#endif
