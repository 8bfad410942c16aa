/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "control/report.h"

#include "control/hot.h"
#include "libdb/format/layout.h"
#include "libdb/session/reader.h"
#include "libutil/os/log.h"
#include "libutil/os/path.h"

#define MAX_FUNCTIONS 40

struct reading {
	struct hot hot;
	int image;
	uint32_t event; /* 0 until it is known */
	uint64_t of_other_events;
};

static int take_block(void *context, int type, struct cursor payload)
{
	struct db_counts counts = { .block = block_open_samples(type, payload) };
	struct reading *r = context;
	bool has_memory = true;
	int result;

	while (has_memory && counts.block.type == BLOCK_COUNTS && db_counts_next_group(&counts)) {
		r->event = r->event ? r->event : counts.event;
		while (has_memory && db_counts_next_row(&counts)) {
			if (counts.event != r->event)
				r->of_other_events += counts.count;
			else
				has_memory =
					hot_add(&r->hot, r->image, counts.offset, counts.count);
		}
	}
	result = db_counts_end(&counts);
	return has_memory ? result : -ENOMEM;
}

/*
 * Samples of different events do not add up, so this takes the first event of the last run.  If
 * damage has left no run, it takes the first that it meets.
 */
static int read_session(struct db_snapshot *s, const char *path, struct reading *r,
			struct errmsg *err)
{
	int result = db_snapshot_open(s, path, true, err);

	if (result == 0 && s->run_count)
		r->event = db_event_key(&s->runs[s->run_count - 1].events[0].spec);
	for (size_t i = 0; result == 0 && i < s->file_count; i++) {
		if (db_file_is_image(&s->files[i])) {
			r->image = hot_image(&r->hot, &s->files[i].image);
			result = db_snapshot_scan(s, &s->files[i], take_block, r, err);
		}
	}
	return result;
}

static bool has_mixed_rates(const struct db_snapshot *s)
{
	for (size_t i = 1; i < s->run_count; i++)
		if (s->runs[i].frequency != s->runs->frequency)
			return true;
	return false;
}

static int print(const struct db_snapshot *s, struct reading *r, const char *session_dir,
		 struct errmsg *err)
{
	for (size_t i = 0; i < s->damage.count; i++)
		log_line("warning: %s; the rest is read", s->damage.items[i]);
	if (!r->hot.samples)
		return errmsg_set(
			err, -ENODATA,
			"no samples in %s; run --dump first, or record some with --run or --start",
			session_dir);
	if (has_mixed_rates(s))
		log_line("warning: runs at different rates are added up; use --reset between them");
	printf("%" PRIu64 " samples of ", r->hot.samples);
	text_print(stdout,
		   s->run_count ? s->runs[s->run_count - 1].events[0].spec.name : DB_UNKNOWN);
	printf(", and %" PRIu64 " lost", stats_lost(&s->totals));
	if (r->of_other_events)
		printf("; tallyreport also shows the %" PRIu64 " of other events",
		       r->of_other_events);
	putchar('\n');
	return hot_print_functions(&r->hot, session_dir, MAX_FUNCTIONS) ? 0 : errmsg_nomem(err);
}

int report_show(const char *session_dir, struct errmsg *err)
{
	char *path = path_join(session_dir, SESSION_SAMPLES "/" SESSION_CURRENT);
	int result = path ? -ESTALE : errmsg_nomem(err);

	for (int attempt = 0; result == -ESTALE && attempt < DB_READ_ATTEMPTS; attempt++) {
		struct db_snapshot snapshot;
		struct reading r = { 0 };

		result = read_session(&snapshot, path, &r, err);
		if (result == 0)
			result = print(&snapshot, &r, session_dir, err);
		db_snapshot_close(&snapshot);
		hot_clear(&r.hot);
	}
	free(path);
	return result;
}
