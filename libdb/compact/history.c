/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libdb/compact/history.h"

#include "libdb/format/block.h"

struct history_run {
	struct cursor payload;
	const char *boot_id;
	uint64_t setup; /* a hash of all that stays the same over a reboot */
	uint64_t events;
	bool is_command; /* whose runs a differential counts */
};

static bool add_run(struct history *h, struct cursor payload)
{
	struct history_run kept = { .payload = payload };
	struct buf setup = { 0 };
	struct db_run run;
	bool ok;

	if (!db_run_decode(&run, payload))
		return h->damaged = true;
	kept.boot_id = run.boot_id;
	kept.is_command = run.scope == DB_SCOPE_COMMAND;
	run.boot_id = "";
	run.cpu_khz = run.cpu_count = 0;
	db_run_encode(&run, &setup);
	kept.setup = hash_bytes(0, setup.data, setup.size);
	for (size_t i = 0; i < run.event_count; i++)
		kept.events += db_event_key(&run.events[i].spec);
	ok = !setup.failed && ARRAY_RESERVE(h->runs, h->run_count);
	if (ok)
		h->runs[h->run_count++] = kept;
	buf_free(&setup);
	return ok;
}

static bool add_window(struct history *h, struct cursor payload)
{
	uint32_t run = (uint32_t)h->run_count - 1;
	struct db_window window;

	if (!db_window_decode(&window, payload))
		return h->damaged = true;
	if (h->old_count && window.stamp.first_window <= h->old[h->old_count - 1].stamp.last_window)
		return h->damaged = true;
	if (!ARRAY_RESERVE(h->old, h->old_count) || !ARRAY_RESERVE(h->payloads, h->old_count))
		return false;
	h->flags |= window.flags;
	h->payloads[h->old_count] = payload;
	h->old[h->old_count++] = db_span_of(&window, h->run_count ? h->runs[run].boot_id : "", run);
	return true;
}

void history_add(struct history *h, int type, struct cursor payload)
{
	buf_add_byte(&h->journal, (uint8_t)type);
	buf_add_blob(&h->journal, payload.at, payload.left);
}

bool history_finish(struct history *h)
{
	for (struct cursor in = cursor_over(h->journal.data, h->journal.size); in.left;) {
		int type = cursor_byte(&in);
		struct cursor payload = cursor_blob(&in);

		if ((type == BLOCK_RUN && !add_run(h, payload)) ||
		    (type == BLOCK_WINDOW && !add_window(h, payload)))
			return false;
	}
	db_spans_repair(h->old, h->old_count);
	h->windows = calloc(h->old_count + 1, sizeof(*h->windows));
	return h->windows && !h->journal.failed;
}

static bool may_merge(const struct history *h, const struct db_span *a, const struct db_span *b)
{
	if (((a->flags ^ b->flags) & DB_WINDOW_REDUCED) ||
	    ((a->flags | b->flags) & DB_WINDOW_CONTINUED))
		return false;
	if (FULL_BUILD && (a->flags & (HISTORY_EDGE | DB_WINDOW_EXPIRED)) == HISTORY_EDGE)
		return false;
	if (a->run >= h->run_count || b->run >= h->run_count)
		return a->run == b->run;
	if (a->flags & DB_WINDOW_EXPIRED)
		return h->runs[a->run].events == h->runs[b->run].events;
	if (a->run != b->run && h->runs[a->run].is_command && !(a->flags & DB_WINDOW_REDUCED))
		return false;
	return h->runs[a->run].setup == h->runs[b->run].setup;
}

/* From the newest back, each window takes in those before it for as long as it may. */
static void merge(struct history *h, int width)
{
	struct db_span *end = h->windows + h->count, *m = end;

	for (size_t i = h->count; i--;) {
		struct db_span earlier = h->windows[i];
		uint64_t age = m < end ? end[-1].stamp.last_window - m->stamp.last_window + 1 : 0;
		uint64_t most = width < 0 ? age >> -width : age << width;

		if (m < end && may_merge(h, &earlier, m) &&
		    (width == HISTORY_ANY_WIDTH || (earlier.flags & DB_WINDOW_EXPIRED) ||
		     m->stamp.last_window - earlier.stamp.first_window < most)) {
			m->stamp.first_window = earlier.stamp.first_window;
			m->stamp.start_ms = MIN(earlier.stamp.start_ms, m->stamp.start_ms);
			m->flags |= earlier.flags | DB_WINDOW_MERGED;
		} else {
			*--m = earlier;
		}
	}
	h->count = (size_t)(end - m);
	memmove(h->windows, m, h->count * sizeof(*m));
}

/* Plans one window for each flush, but for those that lie wholly among the newest windows. */
static void join_flushes(struct history *h, size_t fine)
{
	size_t first = 0; /* of the flush */

	h->count = 0;
	for (size_t i = 0; i < h->old_count; i++) {
		struct db_span span = h->old[i];

		if (i && !(h->old[i - 1].flags & DB_WINDOW_CONTINUED))
			first = i;
		if (first < i && first + fine < h->old_count) {
			span.stamp.first_window = h->old[first].stamp.first_window;
			span.stamp.start_ms = h->old[first].stamp.start_ms;
			h->count--;
		}
		h->windows[h->count++] = span;
	}
}

void history_plan(struct history *h, const struct coarseness *coarseness)
{
	assert(!coarseness->drops || !coarseness->fine);
	join_flushes(h, coarseness->fine);
	merge(h, coarseness->width);
	if (!coarseness->drops)
		return;
	for (size_t i = 0; i < h->count - h->count * coarseness->spared / 8; i++)
		h->windows[i].flags |= coarseness->drops;
	merge(h, coarseness->width);
}

void history_encode(const struct history *h, struct buf *out)
{
	size_t old = 0, block;

	for (const struct db_span *m = h->windows; m < h->windows + h->count; m++) {
		struct db_window part,
			sum = { .stamp = m->stamp, .uptime_ms = m->uptime_ms, .flags = m->flags };

		if (FULL_BUILD)
			sum.flags &= ~HISTORY_EDGE;

		if (m->run < h->run_count && (m == h->windows || m->run != m[-1].run)) {
			block = block_begin(out, BLOCK_RUN);
			buf_add(out, h->runs[m->run].payload.at, h->runs[m->run].payload.left);
			block_end(out, block);
		}
		for (; old < h->old_count && h->old[old].stamp.last_window <= m->stamp.last_window;
		     old++) {
			db_window_decode(&part, h->payloads[old]);
			stats_add(&sum.stats, &part.stats);
		}
		block = block_begin(out, BLOCK_WINDOW);
		db_window_encode(&sum, out);
		block_end(out, block);
	}
}

void history_free(struct history *h)
{
	buf_free(&h->journal);
	free(h->runs);
	free(h->old);
	free(h->payloads);
	free(h->windows);
}
