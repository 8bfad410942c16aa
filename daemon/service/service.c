/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/service/service.h"

#include <sys/resource.h>

#include "daemon/host/process.h"
#include "daemon/sampler/waits/waits.h"
#include "daemon/service/flush.h"
#include "daemon/service/privilege.h"
#include "daemon/service/requests.h"
#include "daemon/setup/rotate.h"
#include "daemon/setup/validate.h"
#include "libutil/os/clock.h"
#include "libutil/os/log.h"

#define WATCH_MS 90
#define LEAST_FREE_DESCRIPTORS 12
#define LEAST_FILE_SIZE (32 << 10)
#define LEAST_STACK_SIZE (128 << 10)

enum {
	WAKE_SIGNAL,
	WAKE_LIFELINE,
	WAKE_FIXED
};

static size_t waker_count(const struct state *s)
{
	return WAKE_FIXED + SERVER_FDS + s->sampler.waker_count;
}

/* Our own, then the server's, then the sampler's. */
static struct pollfd *waker(struct state *s, size_t index)
{
	if (index < WAKE_FIXED)
		return &s->own_fds[index];
	index -= WAKE_FIXED;
	return index < SERVER_FDS ? &s->server.fds[index] : &s->sampler.wakers[index - SERVER_FDS];
}

static void wait_for_work(struct state *s)
{
	size_t count = 0;
	uint64_t due_ms = s->calls_wait ? 0 : MIN(s->next_flush_ms, s->end_ms);
	uint64_t waits_ns = waits_interval_ns(s->sampler.waits);
	uint64_t collector_ns =
		collector_drain_interval_ns(&s->collector, s->drained_ms * NS_PER_MS);
	uint64_t ns = MIN(MIN(s->sampler.interval_ns, waits_ns),
			  MIN(collector_ns, (due_ms - MIN(due_ms, s->drained_ms)) * NS_PER_MS));
	struct timespec timeout = { (time_t)(ns / NS_PER_SEC), (long)(ns % NS_PER_SEC) };

	/* Only those in use: poll() refuses more entries than a process may have descriptors. */
	for (size_t i = 0; i < waker_count(s); i++)
		if (waker(s, i)->fd >= 0)
			s->fds[count++] = *waker(s, i);
	if (ppoll(s->fds, count, &timeout, NULL) <= 0)
		return;
	for (size_t i = count = 0; i < waker_count(s); i++)
		if (waker(s, i)->fd >= 0)
			waker(s, i)->revents = s->fds[count++].revents;
	s->done = s->own_fds[WAKE_SIGNAL].revents || s->own_fds[WAKE_LIFELINE].revents;
}

/* What is worth a look a few times a second, however often a sampler wakes us. */
static void watch(struct state *s)
{
	const struct target *target = &s->options->target;

	s->next_watch_ms = s->drained_ms + WATCH_MS;
	modules_look(&s->collector.kernel.modules, false);
	kernel_keep_modules(&s->collector.kernel, &s->session, state_pause(s));
	watchers_send(&s->collector.watchers);
	flush_choose_grain(s);
	sampler_find_processes(&s->sampler);
	s->done |= target->selection && selection_has_ended(target->selection);
}

static void serve(struct state *s)
{
	while (!s->done) {
		collector_note_drain(&s->collector, s->drained_ms * NS_PER_MS);
		wait_for_work(s);
		state_drain(s, false);
		collector_work(&s->collector, state_pause(s));
		s->calls_wait = counter_drain(&s->counter);
		requests_answer(s);
		if (!s->done && s->drained_ms >= s->next_flush_ms)
			flush_in_turn(s);
		if (!s->done && s->retention_due)
			flush_enforce_retention(s);
		if (s->drained_ms >= s->next_watch_ms)
			watch(s);
		s->done |= s->drained_ms >= s->end_ms;
	}
}

static char *join(const struct strlist *list)
{
	struct buf text = { 0 };

	strlist_join(list, &text);
	return buf_take(&text);
}

static int describe_run(struct state *s, const struct settings *settings, struct errmsg *err)
{
	machine_describe(&s->machine, &s->run);
	s->run.filter = s->filter = join(&settings->images);
	s->run.labels = s->labels = join(&settings->labels);
	s->run.scope = s->options->target.scope;
	s->run.separate = settings_separate(settings);
	s->run.depth = (uint32_t)settings->callgraph;
	return s->filter && s->labels ? 0 : errmsg_nomem(err);
}

/* A collector that would run out of something at every flush had better not start. */
static int check_limits(struct errmsg *err)
{
	struct rlimit size;

	if (machine_free_descriptors(LEAST_FREE_DESCRIPTORS) < LEAST_FREE_DESCRIPTORS)
		return errmsg_file(err, -EMFILE, "cannot start the collector");
	if (getrlimit(RLIMIT_FSIZE, &size) == 0 && size.rlim_cur < LEAST_FILE_SIZE)
		return errmsg_file(err, -EFBIG, "cannot start the collector");
	if (getrlimit(RLIMIT_STACK, &size) == 0 && size.rlim_cur < LEAST_STACK_SIZE)
		return errmsg_set(err, -ENOMEM,
				  "the collector needs %d kB of stack; raise ulimit -s",
				  LEAST_STACK_SIZE >> 10);
	return 0;
}

static void choose_context(struct state *s, const struct settings *settings, bool on_flash)
{
	unsigned wanted =
		s->run.scope == DB_SCOPE_SYSTEM ? CONTEXT_PROCESS | CONTEXT_CGROUP : CONTEXT_ALL;
	struct stat dir;

	wanted = s->sampler.ops->is_anonymous ? 0
		 : settings->has_context      ? settings->context
		 : on_flash		      ? 0
					      : wanted;
	collector_set_context(&s->collector, wanted);
	/*
	 * A command line can hold secrets.  Only a directory that is set up for a group is shared.
	 */
	if ((wanted & CONTEXT_COMMAND) && fstat(s->session.dir, &dir) == 0 &&
	    !(dir.st_mode & S_ISGID))
		umask(077);
}

/* In an order that leaves the samples alone until nothing else can fail. */
static int start(struct state *s, const struct config *config, struct errmsg *err)
{
	const struct settings *settings = &config->settings;
	int signals = process_catch_signals(), result;
	bool on_flash;

	if (signals < 0)
		return errmsg_file(err, signals, "cannot start the collector");
	s->sampler = (struct sampler){ .settings = settings,
				       .target = s->options->target,
				       .sink = collector_sink(&s->collector),
				       .session = &s->session,
				       .run = &s->run };
	if ((result = check_limits(err)) < 0 || (result = validate_settings(settings, err)) < 0 ||
	    (result = session_open(&s->session, config->session_dir, true, err)) < 0 ||
	    (result = session_lock(&s->session, SESSION_COLLECTOR, err)) < 0 ||
	    (result = server_listen(&s->server, &s->session, err)) < 0 ||
	    (result = describe_run(s, settings, err)) < 0 ||
	    (result = collector_configure(&s->collector, settings, !sampler_is_foreign(settings),
					  err)) < 0 ||
	    (result = sampler_open(&s->sampler, err)) < 0 ||
	    (result = waits_open(&s->sampler, err)) < 0 ||
	    (result = counter_open(&s->counter, settings, err)) < 0 ||
	    (result = check_limits(err)) < 0 ||
	    (s->options->fresh && (result = rotate_session(&s->session, err)) < 0) ||
	    (result = store_open(&s->collector.store, &s->session, &s->run, machine_store_limits(),
				 err)) < 0)
		return result;

	s->session.max_size = settings->max_size;
	s->fds = calloc(waker_count(s), sizeof(*s->fds));
	if (!s->fds)
		return errmsg_nomem(err);
	s->own_fds[WAKE_SIGNAL] = (struct pollfd){ .fd = signals, .events = POLLIN };
	s->own_fds[WAKE_LIFELINE] = (struct pollfd){ .fd = s->options->lifeline, .events = POLLIN };
	on_flash = machine_is_flash(&s->session);
	choose_context(s, settings, on_flash);
	if (!sampler_is_foreign(settings)) {
		buildid_cache_open(&s->collector.binaries.cache, &s->session,
				   2 * s->collector.store.limits.open_files,
				   s->run.scope != DB_SCOPE_SYSTEM, on_flash);
		s->collector.kernel.uses_cache = !on_flash;
		if (s->run.scope == DB_SCOPE_COMMAND && !s->counter.started)
			kernel_keep_little(&s->collector.kernel);
		s->collector.jitmaps.session = &s->session;
		validate_images(&settings->images);
	}
	result = state_set_sampling(s, !s->options->paused, err);
	s->drained_ms = clock_ms();
	flush_begin(s, settings, on_flash);
	s->end_ms = s->options->duration_ms ? s->drained_ms + s->options->duration_ms : UINT64_MAX;
	return result;
}

static void announce(struct state *s)
{
	/* Holding no directory, we keep no file system from being unmounted. */
	if (*s->session.path == '/' && chdir("/") < 0)
		log_line("warning: cannot leave the working directory");
	if (s->options->log_to_file)
		process_log_to(&s->session);
	s->sampler.uses_bpf |= s->collector.kernel.sampled.bitmap != NULL;
	privilege_drop(&s->sampler, s->counter.started);
	process_ready(s->options->lifeline);
	if (s->options->lifeline < 0)
		log_line("started as pid %d with the %s sampler (%s)", (int)getpid(),
			 s->run.sampler, s->run.source);
}

/* Whoever asked for the end is answered when a new collector could start. */
static int finish(struct state *s, struct errmsg *err)
{
	struct control_message answer = { 0 };
	int result = requests_stop(s, &answer.note);
	struct stats totals = store_totals(&s->collector.store);

	if (result < 0)
		errmsg_set(&answer.note, result,
			   "%s; the collector has ended, and dropped what it "
			   "could not write",
			   answer.note.text);
	*err = answer.note;
	flush_enforce_retention(s);
	if (result >= 0 && s->options->lifeline < 0)
		log_line("ending; the session has %" PRIu64 " samples recorded, %" PRIu64
			 " filtered and %" PRIu64 " lost",
			 totals.n[STAT_RECORDED], totals.n[STAT_FILTERED], stats_lost(&totals));
	counter_close(&s->counter);
	sampler_close(&s->sampler);
	server_stop_listening(&s->server);
	session_close(&s->session);
	if (s->last_client >= 0)
		requests_reply(s, s->last_client, &answer, result);
	return result;
}

int service_run(const struct config *config, const struct service_options *options,
		struct errmsg *err)
{
	struct state s = { .options = options,
			   .session = { .dir = -1, .lock = -1 },
			   .last_client = -1 };
	int result;

	collector_init(&s.collector,
		       (struct store_clock){ clock_wall_ms, clock_uptime_ms, clock_ns });
	server_init(&s.server);
	result = start(&s, config, err);
	if (result == 0) {
		announce(&s);
		serve(&s);
		result = finish(&s, err);
	}
	counter_close(&s.counter);
	sampler_close(&s.sampler);
	waits_close(s.sampler.waits);
	collector_free(&s.collector);
	server_close(&s.server);
	session_close(&s.session);
	free(s.moved_to);
	free(s.filter);
	free(s.labels);
	free(s.fds);
	return result;
}
