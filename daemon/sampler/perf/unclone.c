/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/perf/unclone.h"

#include "daemon/sampler/perf/open.h"

static void forget(struct unclone_thread *t)
{
	if (t->fd > 0)
		close(t->fd);
	*t = (struct unclone_thread){ 0 };
}

/*
 * Of the sampled event's kind, as before Linux 6.2 each kind has a set of its own.  It stays off.
 */
static int open_marker(const struct perf_event_attr *event, uint32_t tid)
{
	struct perf_event_attr attr = perf_attr_for(&(struct event_code){
		event->type, { event->config, event->config1, event->config2 }, NULL });

	attr.disabled = attr.exclude_kernel = 1;
	attr.use_clockid = event->use_clockid;
	attr.clockid = event->clockid;
	return perf_open(&attr, (pid_t)tid, -1);
}

void unclone_note_fork(struct unclone *u, uint32_t parent_tid)
{
	struct unclone_thread *t = u->threads, *oldest = t;

	for (; t < u->threads + UNCLONE_MAX && t->tid != parent_tid; t++)
		oldest = t->last_fork < oldest->last_fork ? t : oldest;
	if (t == u->threads + UNCLONE_MAX) {
		forget(t = oldest);
		t->tid = parent_tid;
	} else if (!t->fd) {
		t->fd = open_marker(u->event, parent_tid);
	}
	t->last_fork = ++u->forks;
}

void unclone_note_exit(struct unclone *u, uint32_t tid)
{
	for (struct unclone_thread *t = u->threads; t < u->threads + UNCLONE_MAX; t++)
		if (t->tid == tid)
			forget(t);
}

void unclone_close(struct unclone *u)
{
	for (struct unclone_thread *t = u->threads; t < u->threads + UNCLONE_MAX; t++)
		forget(t);
}
