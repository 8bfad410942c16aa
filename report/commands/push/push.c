/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/commands/push/push.h"

#include <signal.h>

#include "libdb/session/session.h"
#include "libutil/os/clock.h"
#include "libutil/os/log.h"
#include "report/base/memory.h"
#include "report/commands/push/ledger.h"
#include "report/commands/push/pyroscope.h"
#include "report/commands/push/worker.h"
#include "report/model/select/saved.h"

#define POLL_MS 500
#define FIRST_PAUSE_MS 250
#define LONGEST_PAUSE_MS 60000
#define ATTEMPTS 5 /* at each request, without --follow */
#define MOST_STALE_READS 10

struct push {
	const char *url, *path; /* of the server, and of the session */
	bool follows;
	struct http *http;
	struct ledger ledger;
	struct worker worker;

	/* The session, as it was when last read. */
	struct db_snapshot snapshot;
	struct db_span *spans;
	size_t count;

	/*
	 * Windows in which nothing was selected are passed over, but not marked.  Otherwise a
	 * mistyped specification would use them up.
	 */
	struct push_marks passed;
	struct errmsg why_empty;

	uint64_t oldest_ms; /* that the server takes, once it has said */
	uint64_t sent_flushes, sent_requests;
};

/* The windows from "first" up to "end", as indexes. */
struct flush {
	size_t first, end;
	struct push_mark mark;
};

static struct flush flush_of(const struct push *p, size_t first, size_t end)
{
	struct flush f = { first,
			   end,
			   { p->spans[end - 1].stamp, p->spans[end - 1].uptime_ms, 0, 0 } };

	f.mark.stamp.first_window = p->spans[first].stamp.first_window;
	f.mark.stamp.start_ms = p->spans[first].stamp.start_ms;
	return f;
}

/* Windows are selected by when they end, so those that end together go together. */
static struct flush flush_from(const struct push *p, size_t first)
{
	size_t end = first + 1;

	while (end < p->count && ((p->spans[end - 1].flags & DB_WINDOW_CONTINUED) ||
				  p->spans[end].stamp.end_ms == p->spans[end - 1].stamp.end_ms))
		end++;
	return flush_of(p, first, end);
}

static int enter(struct push *p, struct flush *f, uint64_t parts_sent, struct errmsg *err)
{
	f->mark.parts_sent = parts_sent;
	return ledger_enter(&p->ledger, p->spans, p->count, &f->mark, err);
}

/* Exponential backoff with jitter, so that many machines do not all retry at once. */
static unsigned pause_for(unsigned attempt, const struct http_reply *reply)
{
	uint64_t ms = MIN((uint64_t)FIRST_PAUSE_MS << MIN(attempt, 16), LONGEST_PAUSE_MS);

	ms = ms / 2 + hash_mix(clock_ns()) % (ms / 2);
	return (unsigned)MIN(MAX(ms, reply->retry_after_ms), LONGEST_PAUSE_MS);
}

/* Terminating signals are blocked until the reply is recorded, so that nothing is sent twice. */
static int try_request(struct push *p, struct flush *f, struct cursor body, bool is_last,
		       struct http_reply *reply, struct errmsg *err)
{
	sigset_t ending, before;
	int result;

	sigemptyset(&ending);
	sigaddset(&ending, SIGINT);
	sigaddset(&ending, SIGTERM);
	sigaddset(&ending, SIGHUP);
	sigprocmask(SIG_BLOCK, &ending, &before);
	result = http_post(p->http, body, reply, err);
	if (result == 0)
		result = pyroscope_check_reply(reply, f->mark.stamp.start_ms, &p->oldest_ms, err);
	if (result == 0)
		result = enter(p, f, is_last ? PUSHED_ALL_PARTS : f->mark.parts_sent + 1, err);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return result;
}

static int send_request(struct push *p, struct flush *f, struct cursor body, bool is_last,
			struct errmsg *err)
{
	struct http_reply reply;
	unsigned failures = 0;
	int result;

	while ((result = try_request(p, f, body, is_last, &reply, err)) == -EAGAIN) {
		if (!p->follows && failures + 1 == ATTEMPTS)
			return errmsg_set(err, -EIO,
					  "cannot push to %s: %s; run this again, and it goes on "
					  "from there",
					  p->url, text_trim(err->text));
		if (p->follows && !failures)
			log_line("cannot push to %s, and will keep trying: %s", p->url,
				 text_trim(err->text));
		clock_sleep_ms(pause_for(failures++, &reply));
	}
	if (result == 0 && p->follows && failures)
		log_line("%s takes profiles again", p->url);
	p->sent_requests += result == 0;
	return result < 0 && result != -ETIME
		       ? errmsg_set(err, result, "cannot push to %s: %s", p->url, err->text)
		       : result;
}

/* "begun" is the session's mark, which may say that some of these requests have been sent. */
static int send_requests(struct push *p, struct flush *f, const struct buf *requests,
			 const struct push_mark *begun, struct errmsg *err)
{
	struct cursor in = cursor_over(requests->data, requests->size);
	uint64_t sent =
		begun->stamp.first_window == f->mark.stamp.first_window ? begun->parts_sent : 0;
	int result;

	f->mark.digest = hash_bytes(0, requests->data, requests->size);
	if (sent && begun->digest != f->mark.digest) {
		log_line("warning: the samples from %s were sent in part, and would now be divided "
			 "in another way, so the rest is left out",
			 when_local(f->mark.stamp.start_ms));
		return enter(p, f, PUSHED_ALL_PARTS, err);
	}
	result = enter(p, f, sent, err);
	for (uint64_t part = 0; result == 0 && in.left; part++) {
		struct cursor body = cursor_blob(&in);

		if (part >= sent)
			result = send_request(p, f, body, !in.left, err);
	}
	p->sent_flushes += result == 0;
	return result;
}

static int skip_too_old(struct push *p, struct flush *f, struct errmsg *err)
{
	struct flush next;

	while (f->end < p->count &&
	       (next = flush_from(p, f->end)).mark.stamp.start_ms < p->oldest_ms)
		*f = flush_of(p, f->first, next.end);
	log_line("warning: the samples from %s to %s are too old for the server, and stay only in "
		 "the session",
		 when_local(f->mark.stamp.start_ms), when_local(f->mark.stamp.end_ms));
	return enter(p, f, PUSHED_ALL_PARTS, err);
}

static int send_flush(struct push *p, struct flush *f, const struct push_mark *begun,
		      struct errmsg *err)
{
	struct buf requests = { 0 };
	int result = worker_encode(&p->worker, f->first ? p->spans[f->first - 1].stamp.end_ms : 0,
				   &f->mark.stamp, &requests, err);

	if (result == 0)
		result = send_requests(p, f, &requests, begun, err);
	buf_free(&requests);
	if (result == -ETIME)
		return skip_too_old(p, f, err);
	if (result != -ENODATA)
		return result;
	p->why_empty = *err;
	p->passed = (struct push_marks){ { f->mark }, 1 };
	return 0;
}

/* The index of the first window that is not done with. */
static size_t first_to_send(const struct push *p, const struct push_mark *mark)
{
	uint64_t done = mark->parts_sent == PUSHED_ALL_PARTS || !mark->stamp.first_window
				? mark->stamp.last_window
				: mark->stamp.first_window - 1;
	bool has_passed = pushed_find(&p->passed, p->spans, p->count) < p->passed.count;
	uint64_t passed = has_passed ? p->passed.items->stamp.last_window : 0;
	size_t index = 0;

	while (index < p->count && p->spans[index].stamp.last_window <= MAX(done, passed))
		index++;
	/* Only a collector from the board's half merges across a mark. */
	if (index < p->count && p->spans[index].stamp.first_window <= done) {
		log_line("warning: the samples up to %s have been merged with some that were sent, "
			 "and are left out",
			 when_local(p->spans[index].stamp.end_ms));
		index++;
	}
	return index;
}

static int read_session(struct push *p, struct errmsg *err)
{
	int result;

	db_snapshot_close(&p->snapshot);
	free(p->spans);
	result = db_snapshot_open(&p->snapshot, p->path, false, err);
	p->count = result == 0 ? p->snapshot.window_count : 0;
	p->spans = p->count ? memory_check(db_snapshot_spans(&p->snapshot)) : NULL;
	return result;
}

/* A long wait for the server may see the session compacted, and then it is read again. */
static int send_new(struct push *p, struct errmsg *err)
{
	int result = -ESTALE;

	for (int stale = 0; result == -ESTALE && stale < MOST_STALE_READS; stale++) {
		struct push_mark mark;
		struct flush f = { 0 };

		if ((result = read_session(p, err)) < 0)
			continue;
		mark = ledger_find(&p->ledger, p->spans, p->count);
		for (f.end = first_to_send(p, &mark); result == 0 && f.end < p->count;) {
			f = flush_from(p, f.end);
			result = send_flush(p, &f, &mark, err);
			stale = result == 0 ? 0 : stale;
		}
	}
	return result;
}

static bool has_changed(const struct db_snapshot *s, const char *path)
{
	return !s->committed || db_snapshot_is_stale(s) || !file_is_at(s->dir, AT_FDCWD, path);
}

static int follow(struct push *p, struct errmsg *err)
{
	int result;

	while ((result = send_new(p, err)) == 0) {
		do
			clock_sleep_ms(POLL_MS);
		while (!has_changed(&p->snapshot, p->path));
	}
	return result;
}

static int send_once(struct push *p, struct errmsg *err)
{
	int result = send_new(p, err);

	if (result < 0)
		return result;
	if (!p->snapshot.committed)
		return errmsg_set(err, -ENODATA, "no samples in %s; record some, and dump",
				  p->path);
	if (p->sent_flushes)
		log_line("sent %" PRIu64 " window%s in %" PRIu64 " request%s", p->sent_flushes,
			 p->sent_flushes == 1 ? "" : "s", p->sent_requests,
			 p->sent_requests == 1 ? "" : "s");
	else
		log_line("nothing new to send%s%s", *p->why_empty.text ? ": " : "",
			 p->why_empty.text);
	return 0;
}

/* The folder of the one session that is meant; interned, or NULL. */
static const char *locate(const struct query *query, struct errmsg *err)
{
	struct spec specs[2] = { 0 };
	const struct strlist *sessions = &specs->values[SPEC_SESSION];
	int sides = query_parse(query, specs, err);
	const char *dir = sides < 0 ? NULL : query_locate(query, specs, err), *path = NULL;

	if (dir && (sides > 1 || sessions->count > 1 || specs->values[SPEC_ARCHIVE].count > 1))
		errmsg_set(err, 0, "--push sends one session; give a command for each");
	else if (dir && spec_limits_windows(specs))
		errmsg_set(err, 0,
			   "--push sends every window that is new; leave out --since, --until, "
			   "host: and run:");
	else if (dir)
		path = saved_path(dir, sessions->count ? sessions->items[0] : SESSION_CURRENT);
	spec_free(&specs[0]);
	spec_free(&specs[1]);
	return path;
}

int push_run(struct query *query, const struct view *view, const char *url, bool follows,
	     struct errmsg *err)
{
	const char *tenant = getenv(HTTP_TENANT_VARIABLE);
	struct push p = { .url = memory_intern_printf(
				  "%.*s", (int)strlen(url) - text_ends_with(url, "/"), url),
			  .path = locate(query, err),
			  .follows = follows,
			  .worker = { .query = query, .view = view },
			  .snapshot = { .dir = -1, .commit = -1 } };
	int result;

	if (!p.path || !(p.http = http_open(p.url, PYROSCOPE_PATH, PYROSCOPE_CONTENT_TYPE, err)))
		return -EINVAL;
	signal(SIGCHLD, SIG_DFL);
	/* Each kind of time is a profile of its own on the server, and so has its own marks. */
	result = ledger_open(
		&p.ledger, memory_intern_taken(path_dir(memory_intern_taken(path_dir(p.path)))),
		memory_intern_printf("%s %d %s", p.url, query->load.time, tenant ? tenant : ""),
		err);
	if (result == 0)
		result = follows ? follow(&p, err) : send_once(&p, err);
	ledger_close(&p.ledger);
	db_snapshot_close(&p.snapshot);
	free(p.spans);
	worker_free(&p.worker);
	http_close(p.http);
	return result;
}
