/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/collect/collector.h"

#include "daemon/tasks/scan.h"
#include "libutil/os/clock.h"
#include "libutil/os/path.h"

void collector_init(struct collector *c)
{
	*c = (struct collector){ 0 };
	binaries_init(&c->binaries, &c->images, &c->filter);
	tasks_init(&c->tasks, &c->binaries);
	store_init(&c->store);
}

int collector_configure(struct collector *c, const struct settings *settings, bool local,
			struct errmsg *err)
{
	c->separate = settings_separate(settings);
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

void collector_work(struct collector *c, struct db_pause pause)
{
	keeper_work(&c->binaries.keeper, pause);
	hasher_work(&c->binaries.hasher, pause);
	jitmaps_work(&c->jitmaps, pause);
}

void collector_keep(struct collector *c, struct db_pause pause)
{
	collector_work(c, pause);
	kernel_keep(&c->kernel, c->store.session, pause);
	keeper_look(&c->binaries.keeper, pause);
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

void collector_lost(struct collector *c, enum stat_id cause, uint64_t samples)
{
	collector_books(c)->n[STAT_TAKEN] += samples;
	collector_books(c)->n[cause] += samples;
}

/* Enters the sample as filtered if it is. */
static inline bool is_filtered(struct collector *c, const struct sample *s,
			       const struct thread *thread, bool listed, bool under_app)
{
	const struct binary *app = thread->process->app;

	if (!c->filter.count || listed || (under_app && app && app->listed))
		return false;
	collector_books(c)->n[STAT_FILTERED] += s->weight;
	return true;
}

static NOINLINE int new_owner(struct collector *c, struct thread *thread, bool under_app,
			      const struct mapping *region)
{
	const struct process *process = thread->process;
	struct db_owner owner = DB_NO_OWNER;
	int number;

	if (under_app && process->app)
		owner.app = process->app->path;
	/* A thread that is being reaped has no number left, and goes with the idle task. */
	if (c->separate & SEPARATE_THREAD) {
		owner.tgid = process->tgid == DB_NONE ? 0 : process->tgid;
		owner.tid = thread->tid == DB_NONE ? owner.tgid : thread->tid;
		owner.comm = thread->comm;
	}
	if (region) {
		owner.region_tgid = process->tgid;
		owner.region_start = region->start;
		owner.region_end = region->end;
		owner.region_key = jitmaps_key(&c->jitmaps, thread->process);
	}
	number = store_owner(&c->store, &owner);
	if (number >= 0 && !region) {
		thread->owner[under_app] = (uint32_t)number;
		thread->owner_epoch[under_app] = c->store.epoch;
	}
	return number;
}

/* region is the mapping, for anonymous code only.  True if the sample was recorded. */
static inline bool count(struct collector *c, const struct sample *s, struct thread *thread,
			 bool under_app, const struct mapping *region, struct image *image,
			 uint64_t offset)
{
	uint32_t cpu = c->separate & SEPARATE_CPU ? s->cpu : DB_NONE, context;
	int owner = (int)thread->owner[under_app];

	if (unlikely(region || thread->owner_epoch[under_app] != c->store.epoch))
		owner = new_owner(c, thread, under_app, region);
	if (unlikely(owner < 0 || !image)) {
		collector_books(c)->n[STAT_LOST_MEMORY] += s->weight;
		return false;
	}
	context = store_context((uint32_t)owner, s->event, cpu);
	if (!store_count(&c->store, image, context, offset, s->weight))
		return false;
	c->lane.context = context;
	c->lane.counts = &image->live;
	if (unlikely(c->watchers.count) && s->event == 0)
		watchers_tell(&c->watchers, thread->process, maps_frame(region, image, offset),
			      s->weight);
	if (unlikely(s->callers))
		callgraph_count(c, s, thread, context, maps_frame(region, image, offset));
	return true;
}

static NOINLINE void count_unknown(struct collector *c, const struct sample *s,
				   struct thread *thread)
{
	const struct binary *app = thread->process->app;

	/* After lost news, the filter cannot tell whether this is a sample that the user wants. */
	if (c->filter.count && !(app && app->listed) && s->mode == SAMPLE_USER &&
	    s->time < c->tasks.doubt_until)
		collector_books(c)->n[STAT_LOST_NEWS] += s->weight;
	else if (!is_filtered(c, s, thread, false, true) &&
		 count(c, s, thread, true, NULL, c->unknown, 0))
		collector_books(c)->n[STAT_UNATTRIBUTED] += s->weight;
}

static NOINLINE void count_kernel(struct collector *c, const struct sample *s,
				  struct thread *thread)
{
	struct kernel_place place = kernel_place(&c->kernel, s->address, s->time);
	bool under_app = c->separate & SEPARATE_KERNEL;

	if (!is_filtered(c, s, thread, place.listed, under_app))
		count(c, s, thread, under_app, NULL,
		      kernel_image_of(&c->kernel, place, c->store.session), place.offset);
}

/* Reading /proc for every stray sample would cost more than they are worth. */
static NOINLINE struct mapping *look_harder(struct collector *c, const struct sample *s,
					    struct thread *thread)
{
	struct process *process = thread->process;

	if (process->probed_at && s->time < process->probed_at + NS_PER_SEC / 4)
		return NULL;
	process->probed_at = s->time;
	survey_gaps(&c->tasks, thread);
	return maps_find(&process->maps, s->address);
}

static inline void count_mapped(struct collector *c, const struct sample *s, struct thread *thread,
				struct mapping *m)
{
	enum db_image_kind kind = m->binary->kind;
	bool under_app = kind != DB_IMAGE_FILE || (c->separate & SEPARATE_LIB);

	if (is_filtered(c, s, thread, m->binary->listed, under_app) ||
	    !count(c, s, thread, under_app, kind == DB_IMAGE_ANON ? m : NULL,
		   maps_image(m, s->tid, s->time), maps_offset(m, s->address)) ||
	    c->watchers.count || s->callers || m->asked_at)
		return;
	c->lane.start = m->start;
	c->lane.size = m->end - m->start;
	c->lane.bias = maps_offset(m, 0);
}

static inline struct thread *thread_of(struct collector *c, const struct sample *s)
{
	struct thread *thread = tasks_thread(&c->tasks, s->tgid, s->tid);

	if (unlikely(!thread))
		collector_books(c)->n[STAT_LOST_MEMORY] += s->weight;
	return thread;
}

static inline struct mapping *mapping_of(struct collector *c, const struct sample *s,
					 struct thread *thread)
{
	struct mapping *m = maps_find(&thread->process->maps, s->address);

	if (unlikely(!m))
		m = look_harder(c, s, thread);
	return likely(m && s->time >= m->doubt_until) ? m : NULL;
}

void collector_sample(struct collector *c, const struct sample *s)
{
	struct thread *thread = thread_of(c, s);
	struct mapping *m;

	c->lane.size = 0;
	if (unlikely(!thread))
		return;
	if (unlikely(thread->process->known_at < c->tasks.doubt_until) &&
	    (s->mode != SAMPLE_KERNEL || (c->separate & SEPARATE_KERNEL)))
		survey_again(&c->tasks, thread);
	if (s->mode == SAMPLE_KERNEL)
		count_kernel(c, s, thread);
	else if (likely(s->mode == SAMPLE_USER && (m = mapping_of(c, s, thread))))
		count_mapped(c, s, thread, m);
	else
		count_unknown(c, s, thread);
}

void collector_sample_in(struct collector *c, const struct sample *s, struct mapping *mapping)
{
	struct thread *thread = thread_of(c, s);

	if (thread && mapping)
		count_mapped(c, s, thread, mapping);
	else if (thread)
		count_unknown(c, s, thread);
}

void collector_sample_without_file(struct collector *c, const struct sample *s)
{
	struct thread *thread = thread_of(c, s);
	struct mapping *m;

	if (!thread)
		return;
	m = mapping_of(c, s, thread);
	if (m && m->binary->kind == DB_IMAGE_FILE) {
		maps_clear(&thread->process->maps);
		m = NULL;
	}
	collector_sample_in(c, s, m);
}
