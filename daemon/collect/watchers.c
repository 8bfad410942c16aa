/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/collect/watchers.h"

#include <sys/socket.h>

#include "libdb/format/live.h"

bool watchers_add(struct watchers *w, int fd)
{
	if (w->count == WATCHERS_MAX)
		return false;
	w->items[w->count++] = (struct watcher){ .fd = fd };
	w->serial += !w->serial;
	return true;
}

/* False if it has gone. */
static bool send_to(const struct watchers *w, struct watcher *watcher)
{
	struct buf message = { 0 };
	bool sent;

	live_begin(&message, watcher->missed);
	buf_add(&message, w->records.data, w->records.size);
	errno = EAGAIN;
	sent = !message.failed && !w->records.failed && message.size <= LIVE_MAX_MESSAGE &&
	       send(watcher->fd, message.data, message.size, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
	watcher->missed = sent ? 0 : watcher->missed + w->samples;
	sent |= errno != EPIPE && errno != ECONNRESET && errno != ENOTCONN;
	buf_free(&message);
	return sent;
}

void watchers_send(struct watchers *w)
{
	for (size_t i = w->count; i--;) {
		if (send_to(w, &w->items[i]))
			continue;
		close(w->items[i].fd);
		w->items[i] = w->items[--w->count];
	}
	buf_free(&w->records);
	w->samples = w->image_count = 0;
	w->process = NULL;
	w->serial++;
}

static void tell_source(struct watchers *w, const struct process *process, struct frame leaf)
{
	struct db_context context = DB_NO_CONTEXT;

	if (process->tgid == w->tgid && process->app == w->app && process == w->process &&
	    leaf.region_start == w->region_start)
		return;
	w->process = process;
	w->app = process->app;
	w->tgid = process->tgid;
	w->region_start = leaf.region_start;
	context.app = process->app ? process->app->path : "";
	context.region_tgid = context.tgid = process->tgid == DB_NONE ? 0 : process->tgid;
	context.region_start = w->region_start;
	context.region_end = leaf.region_end;
	context.region_key = process->jit.key;
	live_add_source(&w->records, &context);
}

void watchers_tell(struct watchers *w, const struct process *process, struct frame leaf,
		   uint32_t count)
{
	if (w->records.size > LIVE_MAX_MESSAGE / 2)
		watchers_send(w);
	if (leaf.image->told_in != w->serial) {
		leaf.image->told_in = w->serial;
		leaf.image->told_as = w->image_count++;
		live_add_image(&w->records, &leaf.image->record);
	}
	tell_source(w, process, leaf);
	live_add_sample(&w->records, leaf.image->told_as, leaf.offset, count);
	w->samples += count;
}

void watchers_close(struct watchers *w)
{
	while (w->count)
		close(w->items[--w->count].fd);
	buf_free(&w->records);
}
