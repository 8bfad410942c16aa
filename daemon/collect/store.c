/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/collect/store.h"

#include "libutil/os/clock.h"

#define CACHED_TABLE_BYTES (128 << 10)
#define LEAST_PAST_WINDOWS 4

#define WINDOW_SHARE 1024 /* bytes of the memory limit for each window that a batch may have */

static struct image *image_of(struct list *link, bool sealed)
{
	return sealed ? container_of(link, struct image, sealed.link)
		      : container_of(link, struct image, live.link);
}

static size_t resident_bytes(const struct image *image, const struct image_counts *counts)
{
	return sizeof(*image) + image->record.capacity + intmap_bytes(&counts->rows);
}

static void drop_counts(struct batch *batch, struct image *image, struct image_counts *counts)
{
	assert(batch->bytes >= resident_bytes(image, counts));
	batch->bytes -= resident_bytes(image, counts);
	intmap_free(&counts->rows);
	counts->samples = 0;
	list_remove(&counts->link);
	image_put(image);
}

static uint64_t sample_time(const struct store *s)
{
	return s->clock.sample_ns ? s->clock.sample_ns() : 0;
}

static void clear_batch(struct store *s, struct batch *batch)
{
	while (!list_empty(&batch->images)) {
		struct image *image = image_of(list_pop(&batch->images), batch == &s->sealed);

		drop_counts(batch, image, batch == &s->sealed ? &image->sealed : &image->live);
	}
	assert(!batch->bytes);
	intern_clear(&batch->contexts);
	batch_clear_stacks(batch);
	buf_free(&batch->calls);
	batch->window = (struct db_window){ 0 };
	grain_restart(&batch->grain, sample_time(s));
}

static void next_epoch(struct store *s)
{
	s->epoch = s->epoch == UINT32_MAX ? 1 : s->epoch + 1;
}

static void number_windows(struct store *s, struct batch *batch)
{
	uint64_t first = db_writer_next_flush(s->writer);

	batch->window.stamp.first_window = first;
	batch->window.stamp.last_window = first + MAX(batch->grain.count, 1) - 1;
	for (size_t i = 0; i < batch->grain.count; i++)
		batch->grain.windows[i].stamp.first_window =
			batch->grain.windows[i].stamp.last_window = first + i;
}

static void end_window(struct store *s)
{
	struct db_window *window = &s->live.window;

	/* The wall clock may have been set in between. */
	window->uptime_ms = s->clock.uptime_ms();
	window->stamp.end_ms = s->clock.wall_ms();
	window->stamp.start_ms =
		window->stamp.end_ms - MIN(window->uptime_ms - s->began_ms, window->stamp.end_ms);
}

#define TARGET(s) (&(struct batch_target){ (s)->writer, (s)->session, (s)->run })

static bool begin_eviction(struct store *s)
{
	if (s->has_sealed || s->cannot_evict || !s->writer)
		return false;
	number_windows(s, &s->live);
	end_window(s);
	return true;
}

static bool evict_stacks(struct store *s)
{
	struct errmsg reported_by_next_flush;

	if (!begin_eviction(s))
		return false;
	s->cannot_evict = batch_write_stacks(&s->live, TARGET(s), &reported_by_next_flush) < 0;
	if (!s->cannot_evict)
		batch_clear_stacks(&s->live);
	return !s->cannot_evict;
}

/* After begin_eviction().  The image is freed if nothing else holds it. */
static bool evict_table(struct store *s, struct image *image)
{
	struct errmsg reported_by_next_flush;

	s->cannot_evict = batch_write_counts(&s->live, image, &image->live.rows, TARGET(s),
					     &reported_by_next_flush) < 0;
	if (s->cannot_evict)
		return false;
	s->evicted += image->live.samples;
	drop_counts(&s->live, image, &image->live);
	return true;
}

/* Evicts tables until the live batch has shrunk to "bytes".  False if it could not. */
static NOINLINE bool evict(struct store *s, size_t bytes)
{
	if (!begin_eviction(s))
		return false;
	list_for_each(link, &s->live.images) {
		struct image *image = image_of(link, false);

		if (s->live.bytes <= bytes)
			break;
		if (!(image->provisional && bytes) && !evict_table(s, image))
			return false;
	}
	return true;
}

/* Leaves its encoding in the scratch buffer. */
int store_find_context(struct store *s, const struct db_context *context)
{
	const void *known;

	buf_clear(&s->scratch);
	db_context_encode(context, &s->scratch);
	known = s->scratch.failed
			? NULL
			: intern_find(&s->live.contexts, s->scratch.data, s->scratch.size);
	return known ? (int)intern_number(known) : -1;
}

/* A quarter of the memory is for contexts, and half while they cannot be evicted. */
int store_context(struct store *s, const struct db_context *context)
{
	struct intern_set *contexts = &s->live.contexts;
	int known = store_find_context(s, context);

	if (known >= 0)
		return known;
	if ((contexts->bytes >= s->limits.memory / 4 ||
	     intern_count(contexts) == BATCH_MAX_CONTEXTS) &&
	    evict(s, 0) && evict_stacks(s)) {
		intern_clear(contexts);
		next_epoch(s);
	}
	if (contexts->bytes >= s->limits.memory / 2 || intern_count(contexts) == BATCH_MAX_CONTEXTS)
		return -1;
	return intern_buf(contexts, &s->scratch);
}

/*
 * Rows of past windows get no more samples, so they need not push a table out of the CPU's cache.
 * A board's tables are small anyway.
 */
static bool is_mostly_past(const struct store *s, const struct image *image)
{
	return intmap_bytes(&image->live.rows) >= CACHED_TABLE_BYTES && !image->provisional &&
	       s->live.grain.current >= image->live.first_window + LEAST_PAST_WINDOWS;
}

bool store_make_room(struct store *s, struct image *image)
{
	struct image_counts *live = &image->live;
	size_t limit = s->limits.memory / 4 * 3, before;

	if (FULL_BUILD && is_mostly_past(s, image) && begin_eviction(s))
		evict_table(s, image);
	if (s->live.bytes + intmap_growth(&live->rows) > limit && !evict(s, limit / 4) &&
	    s->live.bytes + intmap_growth(&live->rows) > 2 * limit)
		return false;
	before = live->rows.slots ? resident_bytes(image, live) : 0;
	if (!intmap_grow(&live->rows))
		return false;
	image->counted = true;
	if (!before) {
		live->first_window = s->live.grain.current;
		list_append(&s->live.images, &image_get(image)->live.link);
	}
	s->live.bytes += resident_bytes(image, live) - before;
	return true;
}

bool store_make_room_for_values(struct store *s, struct image *image)
{
	size_t before = intmap_bytes(&image->live.rows);
	bool ok = intmap_reserve_sums(&image->live.rows);

	s->live.bytes += intmap_bytes(&image->live.rows) - before;
	return ok;
}

void store_count_stack(struct store *s, uint32_t tag, const struct batch_stack *stack)
{
	size_t bytes = stacks_bytes(&s->live.stacks);
	/* Eviction would leave a provisional image without its identity. */
	bool has_room = bytes < s->limits.memory ||
			(bytes < 2 * s->limits.memory && batch_has_provisional_frames(&s->live)) ||
			evict_stacks(s);

	if (has_room && batch_add_stack(&s->live, s->run, tag, stack)) {
		store_stats(s)->n[STAT_STACKS_WHOLE + stack->end] += stack->weight.count;
	} else {
		store_stats(s)->n[STAT_STACKS_DROPPED] += stack->weight.count;
		store_stats(s)->n[STAT_STACKS_UNSTORED] += stack->weight.count;
	}
}

/* Makes the live batch the sealed one, and begins a new one. */
static void seal(struct store *s)
{
	uint64_t now = sample_time(s);

	assert(!s->has_sealed && list_empty(&s->sealed.images));
	end_window(s);
	grain_end(&s->live.grain, &s->live.window, now);
	s->sealed = s->live;
	s->blurs_sealed = s->blurs_live;
	s->blurs_live = false;
	list_init(&s->sealed.images);
	while (!list_empty(&s->live.images)) {
		struct image *image = image_of(list_pop(&s->live.images), false);

		image->sealed.rows = image->live.rows;
		image->live.rows = (struct intmap){ .expected = intmap_size(&image->live.rows) };
		image->live.samples = 0;
		list_append(&s->sealed.images, &image->sealed.link);
	}
	s->live = (struct batch){ .grain = s->sealed.grain, .cpu_slots = s->sealed.cpu_slots };
	s->live.grain.windows = NULL;
	s->live.grain.ends_ns = NULL;
	grain_restart(&s->live.grain, now);
	list_init(&s->live.images);
	s->began_ms = s->sealed.window.uptime_ms;
	s->has_sealed = true;
	next_epoch(s);
}

void store_mark_written(struct store *s)
{
	s->written = s->writer ? db_writer_written(s->writer) : 0;
}

static void forget_sealed(struct store *s)
{
	clear_batch(s, &s->sealed);
	s->has_sealed = s->cannot_evict = false;
	s->evicted = 0;
}

static int write_sealed(struct store *s, struct db_pause pause, struct errmsg *err)
{
	const struct grain *grain = &s->sealed.grain;
	bool is_one = s->blurs_sealed || !grain->count;
	int result;

	number_windows(s, &s->sealed);
	db_writer_checkpoint(s->writer);
	list_for_each(link, &s->sealed.images) {
		struct image *image = image_of(link, true);

		result = batch_write_counts(&s->sealed, image, &image->sealed.rows, TARGET(s), err);
		if (result < 0) {
			db_writer_rollback(s->writer);
			return result;
		}
		db_pause(pause);
	}
	if ((result = batch_write_stacks(&s->sealed, TARGET(s), err)) < 0 ||
	    (result = batch_write_calls(&s->sealed, TARGET(s), err)) < 0) {
		db_writer_rollback(s->writer);
		return result;
	}
	result = db_writer_commit(s->writer, s->run, is_one ? &s->sealed.window : grain->windows,
				  is_one ? 1 : grain->count, pause, err);
	if (result < 0)
		return result;
	s->flush_cost = db_writer_written(s->writer) - s->written;
	store_mark_written(s);
	forget_sealed(s);
	return 0;
}

int store_flush(struct store *s, struct db_pause pause, struct errmsg *err)
{
	int result = 0;

	if (!s->writer || !db_writer_is_intact(s->writer))
		result = store_reopen(s, false, err);
	if (result == 0 && s->has_sealed)
		result = write_sealed(s, pause, err);
	if (result < 0)
		return result;
	/*
	 * A flush in which nothing happened is worth a write only to make a session, or count a
	 * run.
	 */
	if (!store_stats(s)->n[STAT_TAKEN] && !s->live.calls.size &&
	    db_writer_next_flush(s->writer) > 1 &&
	    (s->run->scope != DB_SCOPE_COMMAND || db_writer_has_run(s->writer))) {
		store_pass_time(s);
		return 0;
	}
	seal(s);
	return write_sealed(s, pause, err);
}

void store_pass_time(struct store *s)
{
	s->began_ms = s->clock.uptime_ms();
	grain_restart(&s->live.grain, sample_time(s));
}

void store_set_cpus(struct store *s, size_t cpus)
{
	s->live.cpu_slots = (uint32_t)MIN(cpus + 1, BATCH_SLOTS);
}

void store_set_grain(struct store *s, uint64_t grain_ms, uint64_t flush_interval_ms)
{
	struct grain *g = &s->live.grain;

	g->most = MIN(BATCH_SLOTS / s->live.cpu_slots, s->limits.memory / WINDOW_SHARE);
	g->ns = grain_ms && g->most > 2
			? MAX(grain_ms, flush_interval_ms / (g->most - 2)) * NS_PER_MS
			: 0;
	g->length_ns = 0; /* so that the next sample looks for its window */
}

bool store_is_committed(const struct store *s)
{
	return s->writer && !s->has_sealed && db_writer_is_committed(s->writer);
}

bool store_has_pending(const struct store *s)
{
	const struct stats *stats = &s->live.window.stats;

	return s->has_sealed || s->live.calls.size || stats->n[STAT_RECORDED] || stats_lost(stats);
}

static void discard_all(struct store *s)
{
	clear_batch(s, &s->live);
	forget_sealed(s);
	store_pass_time(s);
	s->live.grain.origin_ns = s->live.grain.began_ns;
	next_epoch(s);
}

int store_reopen(struct store *s, bool discard, struct errmsg *err)
{
	struct stats *stats;

	if (discard)
		discard_all(s);
	db_writer_close(s->writer);
	s->writer = db_writer_open(s->session, s->limits.open_files, err);
	store_mark_written(s);
	if (!s->writer)
		return -EIO;
	/* A commit that failed in its last sync is in the session after all. */
	if (s->has_sealed && s->sealed.window.stamp.last_window &&
	    db_writer_next_flush(s->writer) == s->sealed.window.stamp.last_window + 1)
		forget_sealed(s);
	stats = s->has_sealed ? &s->sealed.window.stats : store_stats(s);
	*(s->has_sealed ? &s->blurs_sealed : &s->blurs_live) |= s->evicted != 0;
	stats->n[STAT_RECORDED] -= s->evicted;
	stats->n[STAT_LOST_STORAGE] += s->evicted;
	s->evicted = 0;
	s->cannot_evict = false;
	return 0;
}

void store_init(struct store *s, struct store_clock clock)
{
	*s = (struct store){ .clock = clock, .live.cpu_slots = BATCH_SLOTS };
	list_init(&s->live.images);
	list_init(&s->sealed.images);
}

int store_open(struct store *s, struct session *session, const struct db_run *run,
	       struct store_limits limits, struct errmsg *err)
{
	s->session = session;
	s->run = run;
	s->limits = limits;
	return store_reopen(s, true, err);
}

void store_close(struct store *s)
{
	discard_all(s);
	db_writer_close(s->writer);
	s->writer = NULL;
	buf_free(&s->scratch);
}

struct stats store_totals(const struct store *s)
{
	struct stats totals = s->live.window.stats;

	stats_add(&totals, &s->sealed.window.stats);
	if (s->writer)
		stats_add(&totals, db_writer_totals(s->writer));
	return totals;
}
