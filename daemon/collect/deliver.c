/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The half of the sink that takes samples.  Each gets its image at once, while its mapping is still
 * known; goes through --image; gets its context; and is counted.
 */
#include "daemon/collect/site.h"
#include "daemon/tasks/scan.h"
#include "libutil/os/clock.h"

/*
 * Fast path.  Caches where a sample went, so that the next samples of the same thread in the same
 * mapping need no lookup.  It holds only within one call of sink_samples().
 */
struct fast_path {
	uint64_t start, size; /* of the addresses; size is 0 if there is none */
	uint64_t bias;	      /* from an address to its offset */
	uint64_t until;	      /* the time from which the tag does not hold */
	uint32_t tag;
	struct image_counts *counts;
};

/* A sample on its way. */
struct delivery {
	struct collector *c;
	const struct sample *sample;
	struct thread *thread;
	struct fast_path fast;
	struct wait_site *site; /* what becomes of a sample with a count of 0 */
};

void sink_count(struct sink *sink, enum stat_id id, uint64_t amount)
{
	store_stats(&collector_of(sink)->store)->n[id] += amount;
}

void sink_lost(struct sink *sink, enum stat_id cause, uint64_t samples)
{
	sink_count(sink, STAT_TAKEN, samples);
	sink_count(sink, cause, samples);
}

uint64_t sink_script_time(struct sink *sink, bool uncaptured)
{
	const struct scripts *scripts = &collector_of(sink)->callgraph.scripts;

	return uncaptured ? scripts->read_late_at : scripts->read_at;
}

static inline void account(const struct delivery *d, enum stat_id id)
{
	store_stats(&d->c->store)->n[id] += d->sample->count;
}

static inline bool passes_filter(const struct delivery *d, bool listed, bool under_app)
{
	const struct binary *app = d->thread->process->app;

	/* A program's waits are all in other code. */
	return !d->c->filter.count || listed ||
	       ((under_app || !d->sample->count) && app && app->listed);
}

/* Accounts for the sample as filtered if it is. */
static inline bool is_filtered(const struct delivery *d, bool listed, bool under_app)
{
	if (passes_filter(d, listed, under_app))
		return false;
	account(d, STAT_FILTERED);
	return true;
}

/* region is the mapping, for anonymous code only.  True if the sample was recorded. */
static ALWAYS_INLINE bool count(struct delivery *d, bool under_app, const struct mapping *region,
				struct image *image, uint64_t offset)
{
	const struct sample *s = d->sample;
	struct collector *c = d->c;
	const struct cached_context *cached = &d->thread->contexts[under_app];
	int context = (int)cached->number;

	if (unlikely(!s->count)) {
		d->site = image ? site_make(c, s, d->thread, under_app,
					    maps_frame(region, image, offset))
				: NULL;
		return false;
	}
	if (unlikely(region || s->attributes || cached->epoch != c->store.epoch ||
		     s->time >= cached->until))
		context = contexts_find(&c->contexts, s, d->thread, under_app, region);
	d->fast.until = cached->until;
	if (unlikely(context < 0 || !image)) {
		account(d, STAT_LOST_MEMORY);
		return false;
	}
	d->fast.tag = batch_tag(&c->store.live, (uint32_t)context, s->event, s->cpu);
	if (!store_count(&c->store, image, d->fast.tag, offset, s->count, s->value))
		return false;
	if (unlikely(c->watchers.count) && s->event == 0)
		watchers_tell(&c->watchers, s, d->thread, d->fast.tag,
			      maps_frame(region, image, offset));
	if (unlikely(s->callers))
		callgraph_count(&c->callgraph, s, d->thread, d->fast.tag,
				maps_frame(region, image, offset));
	return true;
}

static NOINLINE void count_unknown(struct delivery *d)
{
	const struct binary *app = d->thread->process->app;

	/* After lost sideband, the filter cannot tell whether the user wants this sample. */
	if (d->c->filter.count && !(app && app->listed) && d->sample->mode == SAMPLE_USER &&
	    d->sample->time < d->c->tasks.invalid_until)
		account(d, STAT_LOST_SIDEBAND);
	else if (!is_filtered(d, false, true) && count(d, true, NULL, d->c->unknown, 0))
		account(d, STAT_UNATTRIBUTED);
}

static NOINLINE void count_kernel(struct delivery *d)
{
	struct kernel_place place =
		kernel_place(&d->c->kernel, d->sample->address, d->sample->time);
	bool under_app = d->c->contexts.separate & SEPARATE_KERNEL;

	if (!is_filtered(d, place.listed, under_app))
		count(d, under_app, NULL,
		      kernel_image_of(&d->c->kernel, place, d->c->store.session), place.offset);
}

/* Not for a process that --image rules out, whose files are left alone. */
static NOINLINE void resolve_kind(const struct delivery *d, const struct mapping *m)
{
	if (passes_filter(d, m->binary->listed, true))
		binary_resolve_kind(m->binary, &(struct mapping_use){ .tid = d->sample->tid,
								      .start = m->start,
								      .end = m->end });
}

static ALWAYS_INLINE void count_mapped(struct delivery *d, struct mapping *m)
{
	const struct sample *s = d->sample;
	enum db_image_kind kind;
	struct image *image;
	bool under_app;

	if (unlikely(m->binary->may_be_generated))
		resolve_kind(d, m);
	kind = m->binary->kind;
	under_app = kind != DB_IMAGE_FILE || (d->c->contexts.separate & SEPARATE_LIB);
	if (is_filtered(d, m->binary->listed, under_app))
		return;
	image = maps_image(m, s->tid, s->time);
	if (count(d, under_app, kind == DB_IMAGE_ANON ? m : NULL, image,
		  maps_offset(m, s->address)) &&
	    !d->c->watchers.count && !m->asked_at)
		d->fast = (struct fast_path){ m->start,	     m->end - m->start, maps_offset(m, 0),
					      d->fast.until, d->fast.tag,	&m->image->live };
}

/* Reading /proc for every stray sample would cost more than they are worth. */
static NOINLINE struct mapping *find_in_proc(const struct delivery *d)
{
	struct process *process = d->thread->process;

	if (process->probed_at && d->sample->time < process->probed_at + NS_PER_SEC / 4)
		return NULL;
	process->probed_at = d->sample->time;
	scan_gaps(&d->c->tasks, d->thread);
	return maps_find(&process->maps, d->sample->address);
}

static inline struct mapping *find_mapping(const struct delivery *d)
{
	struct mapping *m = maps_find(&d->thread->process->maps, d->sample->address);

	if (unlikely(!m))
		m = find_in_proc(d);
	return likely(m && d->sample->time >= m->invalid_until) ? m : NULL;
}

/*
 * Accounts for "times" such samples as taken, and finds their thread.  False if they are lost, or
 * of a process that is not selected.  Those only show the rate, as the sampler observes their time
 * too.
 */
static inline bool begin(struct delivery *d, struct sink *sink, const struct sample *s,
			 uint64_t times)
{
	assert(s->event < collector_of(sink)->store.run->event_count);
	d->c = collector_of(sink);
	d->sample = s;
	sink_count(sink, STAT_PACED, s->event ? 0 : times * s->count);
	d->thread = tasks_thread(&d->c->tasks, s->tgid, s->tid);
	if (unlikely(d->c->contexts.selection) && d->thread &&
	    !contexts_selects(&d->c->contexts, d->thread->process, s->time))
		return false;
	sink_count(sink, STAT_TAKEN, times * s->count);
	if (unlikely(!d->thread))
		sink_count(sink, STAT_LOST_MEMORY, times * s->count);
	return d->thread;
}

static inline bool begin_one(struct delivery *d, struct sink *sink, const struct sample *s)
{
	store_enter_time(&collector_of(sink)->store, s->time);
	return begin(d, sink, s, 1);
}

static inline void deliver(struct delivery *d)
{
	enum sample_mode mode = d->sample->mode;
	struct mapping *m;

	if (unlikely(d->thread->process->known_at < d->c->tasks.invalid_until) &&
	    (mode != SAMPLE_KERNEL || (d->c->contexts.separate & SEPARATE_KERNEL)))
		scan_again(&d->c->tasks, d->thread);
	if (mode == SAMPLE_KERNEL)
		count_kernel(d);
	else if (likely(mode == SAMPLE_USER && (m = find_mapping(d))))
		count_mapped(d, m);
	else
		count_unknown(d);
}

/* Counts addresses for as long as they fit the fast path.  Returns how many are left. */
static inline size_t take_fast_path(struct collector *c, struct fast_path fast, const char *address,
				    size_t stride, size_t count)
{
	struct intmap rows = fast.counts->rows; /* a copy, which can stay in registers */
	size_t left = count;

	do {
		uint64_t value = *(const uint64_t *)(const void *)address;

		if (value - fast.start >= fast.size ||
		    !intmap_count(&rows, value + fast.bias, fast.tag, 1))
			break;
		address += stride;
	} while (--left);
	fast.counts->rows.room = rows.room;
	fast.counts->samples += count - left;
	store_stats(&c->store)->n[STAT_RECORDED] += count - left;
	return left;
}

/* How many of some rising times, which lie "step" words apart, are before "until". */
static inline size_t count_before(const uint64_t *time, size_t step, size_t count, uint64_t until)
{
	size_t before = 0;

	if (!time || likely(time[(count - 1) * step] < until))
		return count;
	while (time[before * step] < until)
		before++;
	return before;
}

void sink_samples(struct sink *sink, struct sample *s, const uint64_t *address,
		  const uint64_t *time, size_t stride, size_t count)
{
	size_t step = stride / sizeof(*address), in_window = 0;
	struct delivery d;

	while (count) {
		size_t taken = 1;

		s->address = *address;
		s->time = time ? *time : s->time;
		if (!in_window) {
			in_window =
				count_before(time, step, count,
					     store_enter_time(&collector_of(sink)->store, s->time));
			in_window = MAX(in_window, 1);
			d.thread = begin(&d, sink, s, in_window) ? d.thread : NULL;
		}
		d.fast.size = 0;
		if (d.thread)
			deliver(&d);
		if (in_window > 1 && d.fast.size) {
			size_t alike = count_before(time ? time + step : NULL, step, in_window - 1,
						    d.fast.until);

			taken += alike ? alike - take_fast_path(d.c, d.fast,
								(const char *)address + stride,
								stride, alike)
				       : 0;
		}
		in_window -= taken;
		count -= taken;
		address += count ? taken * step : 0;
		time = time && count ? time + taken * step : NULL;
	}
}

void sink_sample(struct sink *sink, const struct sample *sample)
{
	struct sample copy = *sample;

	sink_samples(sink, &copy, &sample->address, NULL, sizeof(sample->address), 1);
}

struct wait_site *sink_keep_site(struct sink *sink, const struct sample *sample)
{
	struct delivery d = { 0 };
	struct sample copy = *sample;

	copy.count = 0;
	if (begin(&d, sink, &copy, 1))
		deliver(&d);
	return d.site;
}

void sink_sample_in(struct sink *sink, const struct sample *sample, struct mapping *m)
{
	struct delivery d;

	/* A sampler that knows a mapping's bounds saw it at the time of the sample. */
	if (m && m->end)
		m->made_at = sample->time;
	if (!begin_one(&d, sink, sample))
		return;
	if (m && m->binary)
		count_mapped(&d, m);
	else
		count_unknown(&d);
}

void sink_sample_without_file(struct sink *sink, const struct sample *sample)
{
	struct delivery d;
	struct mapping *m;

	if (!begin_one(&d, sink, sample))
		return;
	m = find_mapping(&d);
	if (m && m->binary->kind != DB_IMAGE_FILE) {
		count_mapped(&d, m);
		return;
	}
	if (m)
		maps_clear(&d.thread->process->maps);
	count_unknown(&d);
}
