/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/service/flush.h"

#include "daemon/host/process.h"
#include "libutil/os/clock.h"
#include "libutil/os/file.h"
#include "libutil/os/log.h"
#include "libutil/os/path.h"

#define USUAL_INTERVAL_MS (10 * 1000)
#define IDLE_SHARE 20 /* a machine that works for less than this part of an interval is idle */
#define MAX_IDLE_WINDOWS 300
#define MAX_IDLE_MS (60 * 60 * 1000)

void flush_begin(struct state *s, const struct settings *settings, bool on_flash)
{
	s->spares_flash = on_flash && !settings->flush_interval_ms;
	if (s->spares_flash)
		s->flush_interval_ms = retention_flash_interval_ms(&s->collector.store);
	else if (settings->flush_interval_ms)
		s->flush_interval_ms = settings->flush_interval_ms;
	else
		s->flush_interval_ms = USUAL_INTERVAL_MS;
	s->began_ms = clock_ms();
	s->next_flush_ms = s->began_ms + s->flush_interval_ms;
	s->resolution_ms = !settings->resolution_ms && (on_flash || s->sampler.ops->foreign)
				   ? SETTINGS_FLUSH
				   : settings->resolution_ms;
	flush_choose_grain(s);
}

/* Only its window says which code of a JIT a sample saw, so a brief run of one gets finer ones. */
static uint64_t usual_grain_ms(const struct state *s)
{
	uint64_t seconds = (clock_ms() - s->began_ms) / 1000;

	if (s->run.scope == DB_SCOPE_SYSTEM || seconds >= 600)
		return 1000;
	if (s->collector.jitmaps.has_dump && seconds < 30)
		return 20;
	return seconds < 120 ? 100 : seconds < 300 ? 200 : 500;
}

void flush_choose_grain(struct state *s)
{
	uint64_t grain_ms = s->resolution_ms ? s->resolution_ms : usual_grain_ms(s);

	store_set_grain(&s->collector.store, grain_ms < s->flush_interval_ms ? grain_ms : 0,
			s->flush_interval_ms);
}

int flush_keep_session(struct state *s, struct errmsg *err)
{
	struct session fresh;
	int result;

	if (session_is_intact(&s->session))
		return 0;
	result = session_open(&fresh, s->session.path, true, err);
	if (result == 0)
		result = session_lock(&fresh, SESSION_COLLECTOR, err);
	if (result < 0) {
		s->done |= result == -EBUSY;
		session_close(&fresh);
		return result;
	}
	session_close(&s->session);
	fresh.max_size = s->session.max_size;
	s->session = fresh;
	return server_listen(&s->server, &s->session, err);
}

int flush_follow_session(struct state *s, struct errmsg *err)
{
	char link[32], *path;

	if (file_is_at(s->session.dir, AT_FDCWD, s->session.path))
		return 0;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", s->session.dir);
	path = path_read_link(link);
	if (!path || !file_is_at(s->session.dir, AT_FDCWD, path)) {
		free(path);
		return errmsg_set(err, -ENOENT,
				  "the collector's session directory is no longer at %s; move it "
				  "back, or end the collector with kill",
				  s->session.path);
	}
	free(s->moved_to);
	s->session.path = s->moved_to = path;
	return server_listen(&s->server, &s->session, err);
}

static void log_tables(const struct collector *c)
{
	log_line("tables: %u processes, %u threads, %u binaries, %u images, %u contexts, %zu bytes "
		 "of "
		 "counts",
		 c->tasks.processes.count, c->tasks.threads.count, c->binaries.table.count,
		 c->images.count, intern_count(&c->store.live.contexts), c->store.live.bytes);
}

int flush_now(struct state *s, struct errmsg *err)
{
	int result = flush_keep_session(s, err);

	/* While writing fails, the kernel may as well go on holding the totals. */
	if (!s->collector.store.has_sealed)
		state_collect_calls(s);
	state_drain(s, true);
	collector_keep(&s->collector, state_pause(s));
	if (s->options->verbose)
		log_tables(&s->collector);
	if (result == 0)
		result = store_flush(&s->collector.store, state_pause(s), err);
	if (s->spares_flash)
		s->flush_interval_ms = retention_flash_interval_ms(&s->collector.store);
	s->retention_due = true;
	s->flushed_ms = clock_ms();
	s->next_flush_ms = s->flushed_ms + s->flush_interval_ms;
	s->busy_at_flush_ms = machine_busy_ms();
	return result;
}

void flush_enforce_retention(struct state *s)
{
	struct collector *c = &s->collector;
	struct errmsg err;
	int result = retention_enforce(&s->retention, &c->store, &c->tasks, state_pause(s), &err);

	s->retention_due = false;
	if (result < 0)
		log_line("%s", err.text);
	if (result > 0)
		buildid_cache_sweep(&c->binaries.cache, &c->images);
}

/* An idle machine is sampled too, but that can wait until it has done some work, or for long. */
static bool is_idle(const struct state *s)
{
	uint64_t busy_ms = machine_busy_ms();

	return s->run.scope == DB_SCOPE_SYSTEM && !*s->run.filter && !s->sampler.ops->foreign &&
	       !s->collector.store.has_sealed && !s->sampler.waits &&
	       s->collector.store.live.grain.count < MAX_IDLE_WINDOWS && s->busy_at_flush_ms &&
	       busy_ms && busy_ms - s->busy_at_flush_ms < s->flush_interval_ms / IDLE_SHARE &&
	       clock_ms() - s->flushed_ms + s->flush_interval_ms < MAX_IDLE_MS;
}

void flush_in_turn(struct state *s)
{
	struct errmsg err;
	bool has_pending, failed = false;

	state_drain(s, true);
	has_pending = store_has_pending(&s->collector.store) || (s->sampling && s->counter.started);
	if (has_pending && !is_idle(s))
		failed = flush_now(s, &err) < 0;
	else
		collector_keep(&s->collector, state_pause(s));
	/* Its pauses may have drained samples, whose windows have to stay. */
	if (!has_pending && !store_has_pending(&s->collector.store))
		store_pass_time(&s->collector.store);

	/* Once for each spell of trouble. */
	if (failed != s->failing)
		log_line("%s", failed ? err.text : "samples are being written again");
	s->failing = failed;
	s->next_flush_ms = clock_ms() + s->flush_interval_ms;
	if (s->options->log_to_file)
		process_log_to(&s->session);
}
