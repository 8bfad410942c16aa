/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Counts samples in bounded memory, and writes them to the session.
 *
 * Samples go into the live batch.  When that outgrows its memory limit, the tables of the least
 * recently used images are evicted: appended to their files, but not committed.  So is a large
 * table of past windows.  If the writer has to be reopened before the commit, evicted samples are
 * counted as lost.
 *
 * A flush seals the batch, writes it and commits it, while a new live batch goes on counting.  If
 * the flush fails the sealed batch stays, to be tried first next time; then nothing can be evicted,
 * and samples that would take the live batch past twice its memory limit are counted as lost.
 */
#ifndef TALLY_DAEMON_COLLECT_STORE_H
#define TALLY_DAEMON_COLLECT_STORE_H

#include "daemon/collect/batch.h"
#include "daemon/host/machine.h"
#include "daemon/images/image.h"
#include "libdb/aggregate/stacks.h"
#include "libdb/session/writer.h"

/* The store asks these for the time, and nothing else. */
struct store_clock {
	uint64_t (*wall_ms)(void);   /* since 1970; it may step */
	uint64_t (*uptime_ms)(void); /* which never does */
	uint64_t (*sample_ns)(
		void); /* that of the samples' times; NULL if there is to be no grain */
};

struct store {
	struct batch live, sealed;
	uint32_t epoch; /* context numbers from another epoch are void; never 0 */

	struct session *session;
	const struct db_run *run;
	struct store_limits limits;
	struct store_clock clock;
	struct db_writer *writer;
	struct buf scratch;
	uint64_t began_ms;   /* the uptime at which the live batch did */
	uint64_t written;    /* by the writer, as of the last flush */
	uint64_t flush_cost; /* in bytes, evictions included */
	bool has_sealed;
	bool blurs_sealed, blurs_live; /* the statistics of their windows cannot be told apart */
	bool cannot_evict;
	uint64_t evicted; /* samples in the files and not yet committed */
};

/* Makes the statistics usable, and store_close() safe. */
void store_init(struct store *s, struct store_clock clock);

/* Needed before the first sample. */
int store_open(struct store *s, struct session *session, const struct db_run *run,
	       struct store_limits limits, struct errmsg *err);

/* Drops what has not been flushed. */
void store_close(struct store *s);

/* Before the first sample: keeps CPUs with numbers below this apart.  By default that is 8191. */
void store_set_cpus(struct store *s, size_t cpus);

/* Makes windows of this length from now on, or of more if a flush interval has no room for them. */
void store_set_grain(struct store *s, uint64_t grain_ms, uint64_t flush_interval_ms);

/* Makes the window for a time the current one.  Returns when that ends. */
static inline uint64_t store_enter_time(struct store *s, uint64_t time)
{
	struct grain *g = &s->live.grain;

	if (unlikely(time - g->from_ns >= g->length_ns))
		grain_enter(g, &s->live.window.stats, time);
	return g->from_ns + g->length_ns;
}

/* The statistics for what is being counted now.  The address stays the same. */
static inline struct stats *store_stats(struct store *s)
{
	return &s->live.window.stats;
}

/*
 * A number for the context, valid in the epoch that is current on return; -1 if there is no room.
 */
int store_context(struct store *s, const struct db_context *context);

/* The same, but only if it has one already. */
int store_find_context(struct store *s, const struct db_context *context);

bool store_make_room(struct store *s, struct image *image);
bool store_make_room_for_values(struct store *s, struct image *image);

/* Counts the samples, and enters them in the statistics as recorded or lost.  True if recorded. */
static inline bool store_count(struct store *s, struct image *image, uint32_t tag, uint64_t offset,
			       uint32_t count, uint64_t value)
{
	struct image_counts *live = &image->live;
	const struct intmap_slot *row;

	while (unlikely(!live->rows.slots || (value && !store_make_room_for_values(s, image)) ||
			!(row = intmap_count(&live->rows, offset, tag, count)))) {
		if (!store_make_room(s, image)) {
			store_stats(s)->n[STAT_LOST_MEMORY] += count;
			return false;
		}
	}
	if (unlikely(value))
		intmap_add_sum(&live->rows, row, value);
	if (s->live.images.prev != &live->link)
		list_move_last(&s->live.images, &live->link);
	live->samples += count;
	store_stats(s)->n[STAT_RECORDED] += count;
	return true;
}

/*
 * Adds the stack of samples that have just been counted.  Stacks have a memory limit of their own,
 * and are evicted all at once; if that cannot be done, the samples go without.
 */
void store_count_stack(struct store *s, uint32_t tag, const struct batch_stack *stack);

/* On success, all that was counted before the call is on disk.  The pause may count more. */
int store_flush(struct store *s, struct db_pause pause, struct errmsg *err);

/* Leaves the time so far, in which nothing was counted, out of the next window. */
void store_pass_time(struct store *s);

/* Keeps what the writer has written so far out of the cost of the next flush. */
void store_mark_written(struct store *s);

/* Whether the files hold only what is committed, and no flush waits to be tried again. */
bool store_is_committed(const struct store *s);

/* Whether a flush would write any sample or report any loss. */
bool store_has_pending(const struct store *s);

/*
 * Starts on whatever the current session now is.  With "discard" what is in memory is dropped;
 * without, it goes to the new session.
 */
int store_reopen(struct store *s, bool discard, struct errmsg *err);

/* The statistics of the current session, written or not. */
struct stats store_totals(const struct store *s);

#endif
