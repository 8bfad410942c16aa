/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/collect/grain.h"

#include "libutil/os/clock.h"

/* Gives the current window the statistics that have come since the last call. */
static void assign_statistics(struct grain *g, const struct stats *total)
{
	for (size_t i = 0; g->count && i < STAT_COUNT; i++) {
		g->windows[g->current].stats.n[i] += total->n[i] - g->assigned.n[i];
		g->assigned.n[i] = total->n[i];
	}
}

static void add_windows_until(struct grain *g, uint64_t time)
{
	uint64_t end = g->count ? g->ends_ns[g->count - 1] : g->began_ns;

	while (g->ns && (!g->count || time >= end) && g->count < g->most &&
	       ARRAY_RESERVE(g->windows, g->count) && ARRAY_RESERVE(g->ends_ns, g->count)) {
		end += g->ns - (end - g->origin_ns) % g->ns;
		g->windows[g->count] = (struct db_window){ .flags = DB_WINDOW_CONTINUED };
		g->ends_ns[g->count++] = end;
	}
}

void grain_enter(struct grain *g, const struct stats *total, uint64_t time)
{
	add_windows_until(g, time);
	assign_statistics(g, total);
	while (g->current && time < g->ends_ns[g->current - 1])
		g->current--;
	while (g->current + 1 < g->count && time >= g->ends_ns[g->current])
		g->current++;
	g->from_ns = g->current ? g->ends_ns[g->current - 1] : 0;
	g->length_ns =
		(g->count && time < g->ends_ns[g->current] ? g->ends_ns[g->current] : UINT64_MAX) -
		g->from_ns;
}

/* The time that a sampler has observed is read only now and then, so it goes with the samples. */
static void spread_observed_time(struct grain *g, const struct stats *total)
{
	uint64_t us = total->n[STAT_OBSERVED_US], samples = total->n[STAT_PACED];

	for (size_t i = 0; total->n[STAT_PACED] && i < g->count; i++) {
		struct db_window *w = &g->windows[i];
		uint64_t own = w->stats.n[STAT_PACED];

		w->stats.n[STAT_OBSERVED_US] =
			own ? us / samples * own + us % samples * own / samples : 0;
		us -= w->stats.n[STAT_OBSERVED_US];
		samples -= own;
	}
}

/* Each is dated back from the end, as the clocks may have been set or have slept. */
void grain_end(struct grain *g, const struct db_window *whole, uint64_t now)
{
	uint64_t start_ms = whole->stamp.start_ms;

	grain_enter(g, &whole->stats, now);
	spread_observed_time(g, &whole->stats);
	for (size_t i = 0; i < g->count; i++) {
		struct db_window *w = &g->windows[i];
		bool is_last = i + 1 == g->count;
		uint64_t back_ms = is_last ? 0 : (now - MIN(g->ends_ns[i], now)) / NS_PER_MS;

		back_ms = MIN(back_ms, whole->stamp.end_ms - start_ms);
		w->stamp.start_ms = start_ms;
		w->stamp.end_ms = start_ms = whole->stamp.end_ms - back_ms;
		w->uptime_ms = whole->uptime_ms - back_ms;
		w->flags = is_last ? 0 : w->flags;
	}
}

void grain_restart(struct grain *g, uint64_t now)
{
	free(g->windows);
	free(g->ends_ns);
	*g = (struct grain){
		.ns = g->ns, .origin_ns = g->origin_ns, .began_ns = now, .most = g->most
	};
}
