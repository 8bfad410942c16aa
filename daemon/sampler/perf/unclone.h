/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Keeps a forking thread's progress towards its next sample with that thread.
 *
 * A child inherits clones of its parent's events.  To switch quickly between two such tasks, the
 * kernel swaps their events, and with them the part of the period that has passed.  A parent that
 * often runs just before a short-lived child so hands over its progress, and is never sampled.  One
 * event that is not inherited makes the parent's set no clone, and stops that.
 */
#ifndef TALLY_DAEMON_SAMPLER_PERF_UNCLONE_H
#define TALLY_DAEMON_SAMPLER_PERF_UNCLONE_H

#include <linux/perf_event.h>

#define UNCLONE_MAX 32 /* threads; the one that forked longest ago gives way */

/* Zeroed but for "event", it is ready. */
struct unclone {
	const struct perf_event_attr *event; /* the one that is sampled */
	uint64_t forks;
	struct unclone_thread {
		uint32_t tid;
		int fd; /* 0 until its second fork; -1 if the kernel refused */
		uint64_t last_fork;
	} threads[UNCLONE_MAX];
};

/* Most threads fork once or never, so the first time is only noted. */
void unclone_note_fork(struct unclone *u, uint32_t parent_tid);
void unclone_note_exit(struct unclone *u, uint32_t tid);
void unclone_close(struct unclone *u);

#endif
