/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/import/import.h"

#include "daemon/import/deliver.h"
#include "daemon/setup/rotate.h"
#include "libutil/os/clock.h"
#include "libutil/os/log.h"

/* Far more than a collector takes, so that no name of a process is folded away as rare. */
#define COUNT_MEMORY (64 << 20)

#define LEAST_FLUSH_INTERVAL_MS (10 * 1000)
#define MOST_FLUSHES 100
#define SHORT_RECORDING_MS (120 * 1000)
#define DEFAULT_DEPTH 255 /* perf's usual limit on each side of a chain, for both */

/* These choose how to sample, which perf has done. */
#define SAMPLING_SETTINGS                                                                          \
	(1U << SETTING_EVENT | 1U << SETTING_FREQUENCY | 1U << SETTING_SAMPLER |                   \
	 1U << SETTING_OFF_CPU | 1U << SETTING_COUNT_CALLS | 1U << SETTING_COUNT_CALLERS |         \
	 1U << SETTING_KERNEL_RANGE)

struct import {
	struct settings settings; /* borrows its strings */
	struct session session;
	struct recording recording;
	struct recorded_run run;
	struct collector collector;
	struct deliverer deliverer;
	uint64_t flush_interval_ns, next_flush_ns;
};

/* The store's clocks show how far the recording has come. */
static struct {
	uint64_t now_ns;
	uint64_t zero_wall_ms;
} played;

static uint64_t played_ns(void)
{
	return played.now_ns;
}

static uint64_t played_ms(void)
{
	return played.now_ns / NS_PER_MS;
}

static uint64_t played_wall_ms(void)
{
	return played.zero_wall_ms + played_ms();
}

static int flush(struct import *im, struct errmsg *err)
{
	collector_keep(&im->collector, (struct db_pause){ 0 });
	return store_flush(&im->collector.store, (struct db_pause){ 0 }, err);
}

static int take_record(void *context, struct perf_record *record, uint64_t time, struct errmsg *err)
{
	struct import *im = context;
	uint64_t reached = MIN(time, im->recording.last_ns);

	if (reached >= im->next_flush_ns) {
		int result;

		/* The flush's last window ends just before the next begins. */
		played.now_ns = im->next_flush_ns - 1;
		if ((result = flush(im, err)) < 0)
			return result;
		played.now_ns = reached - (reached - im->next_flush_ns) % im->flush_interval_ns;
		store_pass_time(&im->collector.store);
		im->next_flush_ns = played.now_ns + im->flush_interval_ns;
	}
	played.now_ns = MAX(played.now_ns, reached);
	return deliverer_take(&im->deliverer, record, time, played.now_ns) ? 0 : errmsg_nomem(err);
}

static void start_clocks(struct import *im)
{
	const struct recording *r = &im->recording;
	uint64_t length_ms = (r->last_ns - r->first_ns) / NS_PER_MS;

	played.now_ns = r->first_ns;
	played.zero_wall_ms = MAX(r->end_wall_ms, length_ms + 1) - r->last_ns / NS_PER_MS;
}

static void choose_windows(struct import *im)
{
	const struct recording *r = &im->recording;
	uint64_t length_ms = (r->last_ns - r->first_ns) / NS_PER_MS;
	uint64_t interval_ms =
		(length_ms / MOST_FLUSHES / LEAST_FLUSH_INTERVAL_MS + 1) * LEAST_FLUSH_INTERVAL_MS;
	uint64_t grain_ms = im->settings.resolution_ms	     ? im->settings.resolution_ms
			    : length_ms < SHORT_RECORDING_MS ? 100
							     : 1000;

	im->flush_interval_ns = interval_ms * NS_PER_MS;
	im->next_flush_ns = r->first_ns + im->flush_interval_ns;
	store_set_grain(&im->collector.store, grain_ms < interval_ms ? grain_ms : 0, interval_ms);
}

static int configure(struct import *im, struct errmsg *err)
{
	struct settings *settings = &im->settings;
	struct collector *c = &im->collector;
	const struct recording *r = &im->recording;

	if (!recorded_run_describe(&im->run, r, settings))
		return errmsg_nomem(err);
	if (!im->run.has_chains || !settings_given(settings, SETTING_CALLGRAPH))
		settings->callgraph = im->run.has_chains ? DEFAULT_DEPTH : 0;
	im->run.run.depth = (uint32_t)settings->callgraph;
	im->run.run.separate = settings_separate(settings);
	if (collector_configure(c, settings, false, err) < 0)
		return -ENOMEM;
	if (settings->separate & SEPARATE_CPU)
		store_set_cpus(&c->store, r->cpu_limit);
	collector_set_context(c, (settings->has_context ? settings->context : CONTEXT_ALL) &
					 (CONTEXT_PROCESS | CONTEXT_THREAD));
	deliverer_init(&im->deliverer, c, &im->recording, &im->run);
	return 0;
}

static int open_store(struct import *im, struct errmsg *err)
{
	struct store_limits limits = { COUNT_MEMORY, machine_store_limits().open_files };
	struct collector *c = &im->collector;
	const struct recording *r = &im->recording;
	int result;

	start_clocks(im);
	im->session.max_size = im->settings.max_size;
	if ((result = store_open(&c->store, &im->session, &im->run.run, limits, err)) < 0)
		return result;
	choose_windows(im);
	buildid_cache_open(&c->binaries.cache, &im->session, 2 * limits.open_files,
			   im->run.run.scope != DB_SCOPE_SYSTEM, true);
	/* The maps of JITs are in /tmp, by the numbers that processes had in this boot. */
	if (r->is_local && r->end_wall_ms + clock_uptime_ms() > clock_wall_ms())
		c->jitmaps.session = &im->session;
	return 0;
}

static int play(struct import *im, struct errmsg *err)
{
	const struct recording *r = &im->recording;
	int result = recording_replay(&im->recording, take_record, im, err);

	if (result < 0)
		return result;
	played.now_ns += NS_PER_MS; /* so that the last window has a length */
	deliverer_finish(&im->deliverer, &im->session);
	if (*r->damage.text)
		log_line("warning: %s %s; only what comes before is imported", r->name,
			 r->damage.text);
	else if (r->header.is_unfinished)
		log_line("warning: %s was not finished, or is cut short; what it has is imported",
			 r->name);
	return flush(im, err);
}

static int check_settings(const struct settings *settings, struct errmsg *err)
{
	for (enum setting_id id = 0; id < SETTING_COUNT; id++)
		if (settings_given(settings, id) && (SAMPLING_SETTINGS >> id & 1))
			return errmsg_set(err, -EINVAL,
					  "--%s cannot change what perf has recorded; leave it out",
					  settings_table[id].option);
	return 0;
}

int import_run(const struct config *config, const char *path, bool append, struct errmsg *err)
{
	struct import *im = calloc(1, sizeof(*im));
	int result;

	if (!im)
		return errmsg_nomem(err);
	im->settings = config->settings;
	im->session = (struct session){ .dir = -1, .lock = -1 };
	collector_init(&im->collector,
		       (struct store_clock){ played_wall_ms, played_ms, played_ns });
	if ((result = check_settings(&im->settings, err)) == 0 &&
	    (result = session_open(&im->session, config->session_dir, true, err)) == 0 &&
	    (result = session_lock(&im->session, SESSION_TOOL, err)) == 0 &&
	    (result = recording_open(&im->recording, path, im->session.dir, err)) == 0 &&
	    (result = configure(im, err)) == 0 &&
	    (append || (result = rotate_session(&im->session, err)) >= 0) &&
	    (result = open_store(im, err)) == 0)
		result = play(im, err);
	deliverer_free(&im->deliverer);
	collector_free(&im->collector);
	recorded_run_free(&im->run);
	recording_close(&im->recording);
	session_close(&im->session);
	free(im);
	return result;
}
