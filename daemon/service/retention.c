/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/service/retention.h"

#include <sys/statvfs.h>

#include "libdb/cache/kept.h"
#include "libdb/compact/rewrite.h"
#include "libutil/os/file.h"

#define LOG_ROOM (16 << 10) /* for it to grow in, and for the commit record */
#define MEASURE_EVERY 16    /* flushes */
#define RETRY_AFTER 8	    /* flushes */
#define WINDOW_MEMORY 192   /* about what a window takes while a history is planned */
#define MAX_UNIT 4096	    /* file systems that claim more pack small files */

#define STEP_AFTER_LOSS 3 /* the first to try in a session that has had to give up detail */

#define MINUTE_MS (60 * UINT64_C(1000))
#define FLASH_BYTES_A_MINUTE 2200 /* 3.2 MB a day; merging may write nearly twice that */

#define NO_STACKS DB_WINDOW_NO_STACKS
#define NO_THREADS (NO_STACKS | DB_WINDOW_NO_THREADS)
#define EXPIRED DB_WINDOW_REDUCED

/*
 * From the mildest on.  A step that is the last resort before some loss names that loss.
 *
 * A last resort keeps detail by giving up nearly all sense of time.  It is not tried again in a
 * session that has shown it not to be enough.
 */
static const struct step {
	struct coarseness plan;
	uint32_t last_resort_before;
} steps[] = {
	{ { -10, 0, 0, 600 }, 0 },
	{ { -8, 0, 0, 600 }, 0 },
	{ { -6, 0, 0, 600 }, 0 },
	{ { -4, 0, 0, 300 }, 0 },
	{ { -2, 0, 0, 120 }, 0 },
	{ { 0, 0, 0, 0 }, 0 },
	{ { 2, 0, 0, 0 }, NO_STACKS },
	{ { HISTORY_ANY_WIDTH, 0, 0, 0 }, NO_STACKS },
	{ { -2, NO_STACKS, 4, 0 }, 0 },
	{ { -2, NO_THREADS, 4, 0 }, 0 },
	{ { 0, NO_THREADS, 2, 0 }, 0 },
	{ { 0, NO_THREADS, 0, 0 }, 0 },
	{ { HISTORY_ANY_WIDTH, NO_THREADS, 0, 0 }, DB_WINDOW_EXPIRED },
	{ { -2, EXPIRED, 7, 0 }, 0 },
	{ { -2, EXPIRED, 6, 0 }, 0 },
	{ { 0, EXPIRED, 6, 0 }, 0 },
	{ { 0, EXPIRED, 4, 0 }, 0 },
	{ { 0, EXPIRED, 2, 0 }, 0 },
	{ { 0, EXPIRED, 0, 0 }, 0 },
};

static bool lives(const void *tasks, uint32_t tgid, uint32_t tid)
{
	const struct thread *thread = tasks_find(tasks, tgid, tid);

	return thread && !thread->exited_at;
}

static struct weight weigh(const struct commit *session, uint64_t unit)
{
	struct weight weight = { 0 };

	for (size_t i = 0; i < session->file_count; i++)
		weight_add(&weight, session->files[i].length, unit);
	return weight;
}

/* Takes the first that gets down to half the allowance; for a last resort, to three quarters. */
static int take_step(struct retention *b, struct rewrite_job *job, uint64_t allowance,
		     size_t most_windows)
{
	/* Each try reads the whole session, so those that were far from enough are left out. */
	size_t first = steps[b->step].plan.drops ? STEP_AFTER_LOSS : b->step - MIN(b->step, 1);

	for (size_t i = first; i < ARRAY_SIZE(steps); i++) {
		const struct step *step = &steps[i];
		bool is_last = i + 1 == ARRAY_SIZE(steps);
		uint64_t limit =
			is_last ? UINT64_MAX : allowance / 4 * (step->last_resort_before ? 3 : 2);
		struct weight weight;
		int result;

		if (step->last_resort_before & job->history.flags)
			continue;
		history_plan(&job->history, &step->plan);
		if (job->history.count > most_windows / 2 && step->plan.width < 0)
			continue;
		result = rewrite_weigh(job, limit, &weight);
		if (result < 0)
			return result;
		if (weight.all + weight.largest <= limit) {
			b->step = i;
			b->journal_left = job->lengths[0];
			break;
		}
	}
	return rewrite_commit(job);
}

static uint64_t allowance_of(struct retention *b, const struct session *session, uint64_t unit)
{
	uint64_t most = session_max_size(session), others;

	if (b->flushes++ % MEASURE_EVERY == 0)
		b->saved = session_room_of_saved(session, unit);
	others = b->saved + session_room_of_rest(session, unit) + LOG_ROOM;
	return MAX(most - MIN(others, most), most / 4);
}

int retention_enforce(struct retention *b, struct store *store, const struct tasks *tasks,
		      struct db_pause pause, struct errmsg *err)
{
	struct rewrite_job job = { .writer = store->writer,
				   .liveness = { lives, tasks },
				   .pause = pause,
				   .memory = store->limits.memory * 2,
				   .unit = MAX_UNIT };
	size_t most_windows = store->limits.memory / WINDOW_MEMORY;
	uint64_t allowance, journal_length = 0;
	struct commit session;
	struct weight weight;
	struct statvfs fs;
	int result;

	if (!store_is_committed(store) || (b->rests && b->rests--))
		return 0;
	if (fstatvfs(store->session->dir, &fs) == 0 && fs.f_frsize)
		job.unit = MIN(fs.f_frsize, MAX_UNIT);
	result = db_writer_list(store->writer, &session);
	allowance = allowance_of(b, store->session, job.unit);
	weight = weigh(&session, job.unit);
	for (size_t i = 0; i < session.file_count; i++)
		journal_length +=
			session.files[i].key == COMMIT_JOURNAL_KEY ? session.files[i].length : 0;
	commit_free(&session);
	if (result == 0 && weight.all + weight.largest <= allowance / 8 * 7 &&
	    journal_length <= MAX(most_windows * DB_USUAL_WINDOW_SIZE, b->journal_left / 2 * 3))
		return 0;

	job.batch = MAX(weight.largest, allowance / 16);
	store->cannot_evict = true;
	if (result == 0 && (result = rewrite_begin(&job)) == 0)
		result = take_step(b, &job, allowance, most_windows);
	rewrite_end(&job);
	store->cannot_evict = false;
	store_mark_written(store);
	if (result == 0)
		return 1;
	b->rests = RETRY_AFTER - 1;
	store_reopen(store, false, err);
	return errmsg_file(err, result, "cannot merge old samples in %s to stay under --max-size",
			   store->session->path);
}

uint64_t retention_flash_interval_ms(const struct store *store)
{
	return MIN(MAX(store->flush_cost / FLASH_BYTES_A_MINUTE, 5), 60) * MINUTE_MS;
}
