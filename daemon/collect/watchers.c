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
	w->source = (struct live_source){ 0 };
	w->serial++;
}

static void tell_source(struct watchers *w, struct db_context *context,
			const struct process *process, const struct frame *frame)
{
	context->region_tgid = context->tgid = process->tgid == DB_NONE ? 0 : process->tgid;
	context->region_start = w->source.region_start = frame->region_start;
	context->region_end = frame->region_end;
	context->region_key = process->jit.key;
	live_add_source(&w->records, context);
}

static void tell_frame(struct watchers *w, const struct frame *frame, uint32_t count)
{
	if (frame->image->told_in != w->serial) {
		frame->image->told_in = w->serial;
		frame->image->told_as = w->image_count++;
		live_add_image(&w->records, &frame->image->record);
	}
	live_add_sample(&w->records, frame->image->told_as, frame->offset, count);
	w->samples += count;
}

void watchers_tell(struct watchers *w, const struct sample *s, const struct thread *thread,
		   uint32_t tag, struct frame leaf)
{
	struct live_source source = { leaf.region_start, thread->tid, s->cpu, tag,
				      w->store->epoch };
	struct db_context context;

	if (w->records.size > LIVE_MAX_MESSAGE / 2)
		watchers_send(w);
	if (memcmp(&source, &w->source, sizeof(source)) != 0) {
		w->source = source;
		db_context_decode(&context,
				  batch_group(&w->store->live, w->store->run, tag).context);
		context.app = thread->process->app ? thread->process->app->path : "";
		context.thread = *thread->comm ? thread->comm : context.thread;
		context.tid = thread->tid;
		context.cpu = s->cpu;
		tell_source(w, &context, thread->process, &leaf);
	}
	tell_frame(w, &leaf, s->count);
}

/* Those for which the message has no room are left out. */
void watchers_tell_callers(struct watchers *w, const struct process *process,
			   const struct frame *callers, size_t count)
{
	for (const struct frame *frame = callers;
	     frame < callers + count && w->records.size < LIVE_MAX_MESSAGE / 4 * 3; frame++) {
		if (frame->function)
			continue;
		if (frame->region_end && frame->region_start != w->source.region_start) {
			tell_source(w, &DB_NO_CONTEXT, process, frame);
			w->source.epoch = 0;
		}
		tell_frame(w, frame, 0);
	}
}

void watchers_close(struct watchers *w)
{
	while (w->count)
		close(w->items[--w->count].fd);
	buf_free(&w->records);
}
