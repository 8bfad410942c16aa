/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libdb/format/timeline.h"

#define SLACK_MS 1000 /* by which two clocks may seem to differ without a step */

struct db_span db_span_of(const struct db_window *window, const char *boot_id, uint32_t run)
{
	return (struct db_span){ window->stamp, window->uptime_ms,
				 (uint32_t)hash_string(0, boot_id), window->flags, run };
}

static bool in_one_boot(const struct db_span *earlier, const struct db_span *later)
{
	return earlier->boot == later->boot && earlier->uptime_ms <= later->uptime_ms;
}

static void end_at(struct db_span *m, uint64_t end_ms)
{
	m->stamp.start_ms = end_ms - MIN(m->stamp.end_ms - m->stamp.start_ms, end_ms);
	m->stamp.end_ms = end_ms;
}

void db_spans_repair(struct db_span *spans, size_t count)
{
	for (size_t i = count; i-- > 1;) {
		struct db_span *m = &spans[i - 1], *next = m + 1;
		uint64_t end_ms = next->stamp.end_ms - (next->uptime_ms - m->uptime_ms);

		if (in_one_boot(m, next) && next->stamp.end_ms >= DB_PLAUSIBLE_MS &&
		    !(next->flags & DB_WINDOW_GUESSED) &&
		    (m->stamp.end_ms < DB_PLAUSIBLE_MS || (m->flags & DB_WINDOW_GUESSED) ||
		     m->stamp.end_ms > end_ms + SLACK_MS)) {
			end_at(m, end_ms);
			m->flags &= ~(uint32_t)DB_WINDOW_GUESSED;
		}
	}
	for (size_t i = 1; i < count; i++) {
		struct db_span *m = &spans[i], *last = m - 1;

		if (m->stamp.end_ms >= last->stamp.end_ms)
			continue;
		m->flags |= last->stamp.end_ms - m->stamp.end_ms > SLACK_MS ? DB_WINDOW_GUESSED : 0;
		end_at(m, last->stamp.end_ms + (in_one_boot(last, m)
							? m->uptime_ms - last->uptime_ms
							: m->stamp.end_ms - m->stamp.start_ms));
	}
}

size_t db_spans_find(const struct db_span *spans, size_t count, uint64_t flush)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (spans[middle].stamp.last_window < flush)
			low = middle + 1;
		else
			high = middle;
	}
	return low < count && spans[low].stamp.first_window <= flush ? low : count;
}
