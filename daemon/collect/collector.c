/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/collect/collector.h"

#include "daemon/tasks/scan.h"
#include "libutil/os/clock.h"
#include "libutil/os/path.h"

void collector_init(struct collector *c, struct store_clock clock)
{
	*c = (struct collector){ 0 };
	binaries_init(&c->binaries, &c->images, &c->filter);
	tasks_init(&c->tasks, &c->binaries);
	c->callgraph = (struct callgraph){ .store = &c->store,
					   .kernel = &c->kernel,
					   .jitmaps = &c->jitmaps,
					   .images = &c->images,
					   .watchers = &c->watchers };
	c->watchers.store = &c->store;
	c->contexts =
		(struct contexts){ .store = &c->store, .tasks = &c->tasks, .jitmaps = &c->jitmaps };
	store_init(&c->store, clock);
}

int collector_configure(struct collector *c, const struct settings *settings, bool local,
			struct errmsg *err)
{
	c->contexts.separate = settings_separate(settings);
	if (local || !(settings->separate & SEPARATE_CPU))
		store_set_cpus(&c->store,
			       settings->separate & SEPARATE_CPU ? machine_cpu_limit() : 0);
	c->tasks.use_proc = c->binaries.local = local;
	c->tasks.want_names = settings->separate & SEPARATE_THREAD;
	for (size_t i = 0; i < settings->images.count; i++) {
		const char *path = settings->images.items[i];

		/* Under another root, a process may know it by the path as given. */
		if (!strlist_add(&c->filter, path) ||
		    (*path == '/' && !strlist_take(&c->filter, path_resolve(path))))
			return errmsg_nomem(err);
	}
	c->unknown = image_find(
		&c->images, &(struct db_image){ .kind = DB_IMAGE_UNKNOWN, .name = "[unknown]" });
	if (!c->unknown || !callgraph_init(&c->callgraph, settings) ||
	    !kernel_init(&c->kernel, &c->images, settings, &c->filter, local))
		return errmsg_nomem(err);
	return 0;
}

void collector_set_context(struct collector *c, unsigned wanted)
{
	c->contexts.wanted = wanted;
	c->tasks.wanted |= wanted;
}

void collector_note_drain(struct collector *c, uint64_t now)
{
	activity_note_drain(&c->tasks.activity, store_totals(&c->store).n[STAT_TAKEN],
			    c->callgraph.novelties, now);
}

uint64_t collector_drain_interval_ns(const struct collector *c, uint64_t now)
{
	if (!(c->contexts.wanted & CONTEXT_COMMAND) || !c->binaries.local)
		return UINT64_MAX;
	return activity_command_interval_ns(&c->tasks.activity, now);
}

void collector_work(struct collector *c, struct db_pause pause)
{
	buildid_cache_work(&c->binaries.cache, pause);
	hasher_work(&c->binaries.hasher, pause);
	jitmaps_work(&c->jitmaps, pause);
}

void collector_keep(struct collector *c, struct db_pause pause)
{
	collector_work(c, pause);
	kernel_keep(&c->kernel, c->store.session, pause);
	buildid_cache_check(&c->binaries.cache, pause);
	/* Second, as making room for a binary takes any map whose samples are all unwritten. */
	jitmaps_look(&c->jitmaps, &c->binaries, pause);
	if (c->callgraph.depth)
		rules_tidy(&c->callgraph.rules);
	/* Those that came meanwhile, as they cannot be written without their identities. */
	hasher_work(&c->binaries.hasher, pause);
}

void collector_free(struct collector *c)
{
	watchers_close(&c->watchers);
	contexts_free(&c->contexts);
	callgraph_free(&c->callgraph);
	jitmaps_close(&c->jitmaps);
	store_close(&c->store);
	tasks_free(&c->tasks);
	binaries_free(&c->binaries);
	kernel_free(&c->kernel);
	image_put(c->unknown);
	htable_clear(&c->images, NULL);
	strlist_free(&c->filter);
}
