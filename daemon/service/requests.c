/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/service/requests.h"

#include "daemon/service/flush.h"
#include "libutil/os/file.h"
#include "libutil/os/path.h"

/* OProfile's scripts remove this file, and wait for it to come back. */
static int dump(struct state *s, struct errmsg *err)
{
	int result = flush_now(s, err);
	int fd = result < 0 ? -1
			    : path_open(s->session.dir, "complete_dump",
					O_WRONLY | O_CREAT | O_EXCL, SESSION_FILE_MODE);

	if (fd >= 0) {
		file_write_at(fd, "1\n", 2, 0);
		close(fd);
	}
	return result;
}

int requests_stop(struct state *s, struct errmsg *err)
{
	int result = state_set_sampling(s, false, err);

	return result < 0 ? result : flush_now(s, err);
}

/* What is sampled while the flush is being written goes to the new session. */
static int save(struct state *s, const char *name, struct errmsg *err)
{
	int result = flush_now(s, err);

	if (result == 0)
		result = session_save(&s->session, name, err);
	s->retention = (struct retention){ 0 };
	return result < 0 ? result : store_reopen(&s->collector.store, false, err);
}

static int reset(struct state *s, struct errmsg *err)
{
	int result = flush_keep_session(s, err);

	state_collect_calls(s);
	state_drain(s, true);
	if (result == 0)
		result = session_reset(&s->session, err);
	s->collector.binaries.cache.swept_at = 0;
	s->retention = (struct retention){ 0 };
	return result < 0 ? result : store_reopen(&s->collector.store, true, err);
}

static int add_watcher(struct state *s, int client, struct errmsg *err)
{
	int fd = fcntl(s->server.fds[client].fd, F_DUPFD_CLOEXEC, 0);

	state_drain(s, false);
	if (fd >= 0 && watchers_add(&s->collector.watchers, fd))
		return 0;
	if (fd >= 0)
		close(fd);
	return errmsg_set(err, -EBUSY, "the collector serves %d live views at most; end one",
			  WATCHERS_MAX);
}

static int carry_out(struct state *s, int client, const struct control_message *request,
		     struct errmsg *err)
{
	switch (request->op) {
	case CONTROL_STATUS:
		state_drain(s, true);
		return 0;
	case CONTROL_START:
		if (s->options->target.scope != DB_SCOPE_SYSTEM && s->sampling &&
		    (s->options->fresh || s->options->lifeline >= 0))
			return errmsg_set(err, -EBUSY,
					  "%s is in use by tallyctl --run or --pid; wait for that, "
					  "or give another --session-dir",
					  s->session.path);
		return state_set_sampling(s, true, err);
	case CONTROL_STOP:
		return requests_stop(s, err);
	case CONTROL_DUMP:
		return dump(s, err);
	case CONTROL_SAVE:
		return save(s, request->note.text, err);
	case CONTROL_RESET:
		return reset(s, err);
	case CONTROL_WATCH:
		return add_watcher(s, client, err);
	default:
		return errmsg_set(err, -EPROTO,
				  "the running collector is too old for this request; restart it");
	}
}

void requests_reply(struct state *s, int client, struct control_message *message, int result)
{
	message->op = CONTROL_REPLY;
	message->failed = result < 0;
	message->sampling = s->sampling;
	message->stats = store_totals(&s->collector.store);
	snprintf(message->sampler, sizeof(message->sampler), "%s", s->run.sampler);
	if (result >= 0)
		message->note = s->sampler.unwinding;
	server_reply(&s->server, client, message);
}

void requests_answer(struct state *s)
{
	struct control_message request, answer = { 0 };
	int client;

	/* A bounded turn, so that clients cannot keep us from draining. */
	for (int i = 0; i < SERVER_MAX_CLIENTS && !s->done &&
			(client = server_next(&s->server, &request)) >= 0;
	     i++) {
		bool only_looks = request.op == CONTROL_STATUS || request.op == CONTROL_WATCH;
		int result = only_looks || s->server.came_by_path[client]
				     ? 0
				     : flush_follow_session(s, &answer.note);

		if (result < 0) {
			requests_reply(s, client, &answer, result);
		} else if (request.op == CONTROL_SHUTDOWN) {
			s->last_client = client;
			s->done = true;
		} else {
			requests_reply(s, client, &answer,
				       carry_out(s, client, &request, &answer.note));
		}
	}
}
