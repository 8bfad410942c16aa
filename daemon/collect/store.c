/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/collect/store.h"

#include "daemon/collect/spill.h"
#include "libutil/os/clock.h"

/* Of the latest few images, those with more than an eighth of the samples are worth warming. */
#define WARM_CANDIDATES 16
#define WARM_SHARE 8
#define WARM_BYTES_PER_SAMPLE 256

static uint64_t wall_ms(void)
{
	return clock_read_ns(CLOCK_REALTIME) / NS_PER_MS;
}

static struct image *image_of(struct list *link, bool sealed)
{
	return sealed ? container_of(link, struct image, sealed.link)
		      : container_of(link, struct image, live.link);
}

static size_t resident_bytes(const struct image *image, const struct image_counts *counts)
{
	return sizeof(*image) + image->record.capacity + rows_bytes(&counts->rows);
}

static void drop_counts(struct batch *batch, struct image *image, struct image_counts *counts)
{
	batch->bytes -= resident_bytes(image, counts);
	rows_free(&counts->rows);
	counts->samples = 0;
	list_remove(&counts->link);
	image_put(image);
}

static void clear_batch(struct store *s, struct batch *batch)
{
	while (!list_empty(&batch->images)) {
		struct image *image = image_of(list_pop(&batch->images), batch == &s->sealed);

		drop_counts(batch, image, batch == &s->sealed ? &image->sealed : &image->live);
	}
	owners_clear(&batch->owners);
	stacks_clear(&batch->stacks);
	buf_free(&batch->calls);
	batch->window = (struct db_window){ 0 };
}

static void next_epoch(struct store *s)
{
	s->epoch = s->epoch == UINT32_MAX ? 1 : s->epoch + 1;
}

static void number_window(struct store *s, struct db_window *window)
{
	window->stamp.first_flush = window->stamp.last_flush = db_writer_next_flush(s->writer);
}

static void end_window(struct store *s)
{
	struct db_window *window = &s->live.window;

	/* The wall clock may have been set in between. */
	window->uptime_ms = clock_uptime_ms();
	window->stamp.end_ms = wall_ms();
	window->stamp.start_ms =
		window->stamp.end_ms - MIN(window->uptime_ms - s->began_ms, window->stamp.end_ms);
}

static bool begin_eviction(struct store *s)
{
	if (s->has_sealed || s->cannot_evict || !s->writer)
		return false;
	number_window(s, &s->live.window);
	end_window(s);
	return true;
}

static bool evict_stacks(struct store *s)
{
	struct errmsg reported_by_next_flush;

	if (!begin_eviction(s))
		return false;
	s->cannot_evict = spill_stacks(s, &s->live, &reported_by_next_flush) < 0;
	if (!s->cannot_evict)
		stacks_clear(&s->live.stacks);
	return !s->cannot_evict;
}

/* Evicts tables until the live batch has shrunk to "bytes".  False if it could not. */
static NOINLINE bool evict(struct store *s, size_t bytes)
{
	struct errmsg reported_by_next_flush;

	if (!begin_eviction(s))
		return false;
	list_for_each(link, &s->live.images) {
		struct image *image = image_of(link, false);

		if (s->live.bytes <= bytes)
			break;
		if (image->provisional && bytes)
			continue;
		if (spill_counts(s, &s->live, image, &image->live, &reported_by_next_flush) < 0) {
			s->cannot_evict = true;
			return false;
		}
		s->evicted += image->live.samples;
		drop_counts(&s->live, image, &image->live);
	}
	return true;
}

/* A quarter of the budget is for owners. */
int store_owner(struct store *s, const struct db_owner *owner)
{
	struct owners *owners = &s->live.owners;
	int number = owners_number(owners, owner, owners->bytes < s->limits.memory / 4);

	if (number >= 0)
		return number;
	if (evict(s, 0) && evict_stacks(s)) {
		owners_clear(owners);
		next_epoch(s);
	}
	return owners_number(owners, owner, owners->bytes < s->limits.memory / 2);
}

void store_expect(const struct store *s, size_t samples)
{
	uint64_t all = s->live.window.stats.n[STAT_RECORDED];
	struct list *link = s->live.images.prev;

	for (int i = 0; i < WARM_CANDIDATES && link != &s->live.images; i++, link = link->prev) {
		const struct image_counts *live = &image_of(link, false)->live;

		if (live->samples > all / WARM_SHARE &&
		    rows_bytes(&live->rows) <= samples * WARM_BYTES_PER_SAMPLE)
			rows_warm(&live->rows);
	}
}

bool store_make_room(struct store *s, struct image *image)
{
	struct image_counts *live = &image->live;
	size_t budget = s->limits.memory / 4 * 3, before;

	if (s->live.bytes + rows_growth(&live->rows) > budget && !evict(s, budget / 4) &&
	    s->live.bytes + rows_growth(&live->rows) > 2 * budget)
		return false;
	before = live->rows.slots ? resident_bytes(image, live) : 0;
	if (!rows_grow(&live->rows))
		return false;
	image->counted = true;
	if (!before)
		list_append(&s->live.images, &image_get(image)->live.link);
	s->live.bytes += resident_bytes(image, live) - before;
	return true;
}

static bool awaits_identity(const struct stacks *stacks)
{
	for (uint32_t i = 0; i < stacks->place_count; i++)
		if (stacks->places[i]->image->provisional)
			return true;
	return false;
}

void store_count_stack(struct store *s, uint32_t context, enum db_stack_end end,
		       const struct frame *frames, size_t depth, const struct db_owner *process,
		       uint32_t count)
{
	struct stacks *stacks = &s->live.stacks;
	bool has_room =
		stacks_reserve(stacks, depth, s->limits.memory) ||
		(awaits_identity(stacks) && stacks_reserve(stacks, depth, 2 * s->limits.memory)) ||
		(evict_stacks(s) && stacks_reserve(stacks, depth, SIZE_MAX));

	if (has_room && stacks_add(stacks, context, end, frames, depth, process, count)) {
		store_books(s)->n[STAT_STACKS_WHOLE + end] += count;
	} else {
		store_books(s)->n[STAT_STACKS_DROPPED] += count;
		store_books(s)->n[STAT_STACKS_UNSTORED] += count;
	}
}

static void seal(struct store *s)
{
	while (!list_empty(&s->live.images)) {
		struct image *image = image_of(list_pop(&s->live.images), false);

		image->sealed.rows = image->live.rows;
		image->live.rows = rows_successor(&image->live.rows);
		image->live.samples = 0;
		list_append(&s->sealed.images, &image->sealed.link);
	}
	end_window(s);
	s->sealed.owners = s->live.owners;
	s->sealed.bytes = s->live.bytes;
	s->sealed.window = s->live.window;
	s->sealed.stacks = s->live.stacks;
	s->sealed.calls = s->live.calls;
	s->live.stacks = (struct stacks){ 0 };
	s->live.calls = (struct buf){ 0 };
	s->live.owners = (struct owners){ 0 };
	s->live.bytes = 0;
	s->live.window = (struct db_window){ 0 };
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
	int result;

	number_window(s, &s->sealed.window);
	db_writer_checkpoint(s->writer);
	list_for_each(link, &s->sealed.images) {
		struct image *image = image_of(link, true);

		result = spill_counts(s, &s->sealed, image, &image->sealed, err);
		if (result < 0) {
			db_writer_rollback(s->writer);
			return result;
		}
		db_pause(pause);
	}
	if ((result = spill_stacks(s, &s->sealed, err)) < 0 ||
	    (result = spill_calls(s, &s->sealed, err)) < 0) {
		db_writer_rollback(s->writer);
		return result;
	}
	result = db_writer_commit(s->writer, s->run, &s->sealed.window, pause, err);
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
	/* Once a session exists, a window in which nothing happened is not worth a write. */
	if (!store_books(s)->n[STAT_TAKEN] && !s->live.calls.size &&
	    db_writer_next_flush(s->writer) > 1) {
		store_pass_time(s);
		return 0;
	}
	seal(s);
	return write_sealed(s, pause, err);
}

void store_pass_time(struct store *s)
{
	s->began_ms = clock_uptime_ms();
}

bool store_is_settled(const struct store *s)
{
	return s->writer && !s->has_sealed && db_writer_is_settled(s->writer);
}

bool store_has_news(const struct store *s)
{
	const struct stats *books = &s->live.window.stats;

	return s->has_sealed || s->live.calls.size || books->n[STAT_RECORDED] || stats_lost(books);
}

static void discard_all(struct store *s)
{
	clear_batch(s, &s->live);
	forget_sealed(s);
	store_pass_time(s);
	next_epoch(s);
}

int store_reopen(struct store *s, bool discard, struct errmsg *err)
{
	struct stats *books;

	if (discard)
		discard_all(s);
	db_writer_close(s->writer);
	s->writer = db_writer_open(s->session, s->limits.open_files, err);
	store_mark_written(s);
	if (!s->writer)
		return -EIO;
	/* A commit that failed in its last sync is in the session after all. */
	if (s->has_sealed && s->sealed.window.stamp.last_flush &&
	    db_writer_next_flush(s->writer) == s->sealed.window.stamp.last_flush + 1)
		forget_sealed(s);
	books = s->has_sealed ? &s->sealed.window.stats : store_books(s);
	books->n[STAT_RECORDED] -= s->evicted;
	books->n[STAT_LOST_STORAGE] += s->evicted;
	s->evicted = 0;
	s->cannot_evict = false;
	return 0;
}

void store_init(struct store *s)
{
	*s = (struct store){ 0 };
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
}

struct stats store_totals(const struct store *s)
{
	struct stats totals = s->live.window.stats;

	stats_add(&totals, &s->sealed.window.stats);
	if (s->writer)
		stats_add(&totals, db_writer_totals(s->writer));
	return totals;
}
