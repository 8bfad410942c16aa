/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Records that wait for their turn: a binary heap by time, and among equal times by arrival. */
#ifndef TALLY_DAEMON_IMPORT_QUEUE_H
#define TALLY_DAEMON_IMPORT_QUEUE_H

#include "daemon/import/stream.h"

/* Records that lie further apart than this in a file are not put in order. */
#define QUEUE_MAX_BYTES (256 << 20)

struct queued {
	uint64_t time, serial;
	struct perf_record record; /* whose body is the bytes below */
	uint8_t bytes[];
};

/* A zeroed queue is empty. */
struct queue {
	struct queued **heap;
	size_t count, bytes;
	uint64_t arrivals;
};

/* Adds a copy.  False if memory runs out. */
bool queue_add(struct queue *q, const struct perf_record *record, uint64_t time);

/*
 * Removes the earliest, for the caller to free.  NULL if that is later than "until", or if the
 * queue holds no more than "bytes_to_keep".
 */
struct queued *queue_take(struct queue *q, uint64_t until, size_t bytes_to_keep);

void queue_free(struct queue *q);

#endif
