/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Sweeps of power cuts, failing I/O and failing allocation over a dump, a merge, a save and a
 * reset.
 */
#include <sys/resource.h>

#include "daemon/service/retention.h"
#include "libdb/session/reader.h"
#include "libutil/os/file.h"
#include "tests/support/check.h"
#include "tests/support/faults.h"
#include "tests/support/rig.h"

#define SMALL_MEMORY (24 << 10) /* so that tables are evicted between flushes */
#define TINY_SIZE (136 << 10)	/* and so that samples are merged and expire */

static struct rig rig;
static struct errmsg err;
static uint64_t acknowledged, offered; /* samples in the saved and the current session */
static uint64_t saved;
static unsigned merges, aftermaths;

static void work(unsigned round)
{
	char program[32];

	for (unsigned i = 0; i < 3; i++) {
		snprintf(program, sizeof(program), "/rig/program%u", round + i);
		rig_short_process(&rig, 100 + 3 * round + i, program, 300);
	}
	perf_stream_drain(&rig.stream);
	faults.uptime_ms += 10000;
	faults.wall_ms += 10000;
}

static int flush(void)
{
	return store_flush(&rig.collector.store, (struct db_pause){ 0 }, &err);
}

static void merge(struct retention *retention)
{
	merges += retention_enforce(retention, &rig.collector.store, &rig.collector.tasks,
				    (struct db_pause){ 0 }, &err) > 0;
}

static void open_rig(void)
{
	rig_open(&rig, "thread", NULL, SMALL_MEMORY);
	rig.session.max_size = TINY_SIZE;
}

/* All of a flush or none, nothing twice, and a collector goes on from there with no help. */
static void check_aftermaths(void)
{
	for (enum aftermath kind = AFTER_KILL; kind <= AFTER_TORN_CUT; kind++, aftermaths++) {
		struct rig next;
		uint64_t before, found;

		faults_build_aftermath("../left", kind);
		CHECK(chdir("../left") == 0);
		before = rig_stored(NULL);
		found = before + rig_stored_in("samples/saved", NULL);
		if (found != acknowledged)
			CHECK_EQ(found, offered);
		rig_open(&next, "thread", NULL, 1 << 20);
		rig_short_process(&next, 5, "/rig/program1", 7);
		rig_dump(&next);
		rig_close(&next);
		CHECK_EQ(rig_stored(NULL), before + 7);
		CHECK(chdir("../disk") == 0);
		check_remove("../left");
	}
}

static void a_cut_at_any_operation_keeps_what_was_acknowledged(void)
{
	struct retention retention = { 0 };

	CHECK(mkdir("disk", 0700) == 0 && chdir("disk") == 0);
	open_rig();
	faults = (struct faults){ .active = true,
				  .remembers = true,
				  .before_each = check_aftermaths };
	for (unsigned round = 0; round < 22; round++) {
		work(round);
		offered += 900;
		CHECK(flush() == 0);
		acknowledged = offered;
		merge(&retention);
		if (round == 1) {
			CHECK(session_save(&rig.session, "saved", &err) == 1);
			CHECK(store_reopen(&rig.collector.store, false, &err) == 0);
			saved = offered;
		}
	}
	faults.active = false;
	CHECK(merges >= 2);
	CHECK(rig_stored(DB_EXPIRED));
	faults.active = true;
	offered = saved;
	rig_reset(&rig);
	acknowledged = offered;
	faults.active = false;
	check_aftermaths();
	printf("# %u disks checked\n", aftermaths);
	rig_close(&rig);
}

static void copy_durably(int from, const char *name, void *to)
{
	struct buf contents = { 0 };

	CHECK(file_read(from, name, 1 << 20, &contents) == 0);
	CHECK(file_replace(*(int *)to, name, &contents, 0600) == 0);
	buf_free(&contents);
}

/* The session is in format 1 until a flush has been committed, and in the latest from then on. */
static void check_migration(void)
{
	struct buf commit = { 0 };

	faults_build_aftermath("../left", AFTER_TORN_CUT);
	CHECK(file_read(AT_FDCWD, "../left/samples/current/commit", 1 << 20, &commit) == 0);
	CHECK_EQ(load_le32(commit.data + 8),
		 rig_stored_in("../left/samples/current", NULL) == saved ? 1 : DB_VERSION);
	buf_free(&commit);
	check_remove("../left");
	check_aftermaths();
}

static void a_cut_while_format_1_is_added_to_and_merged_loses_nothing(void)
{
	const char *source = getenv("TALLY_SOURCE");
	struct retention retention = { 0 };
	int top = open(source ? source : ".", O_RDONLY), to;

	CHECK(mkdir("disk", 0700) == 0 && chdir("disk") == 0);
	faults = (struct faults){ .active = true, .remembers = true };
	to = session_make_folder(session_make_folder(open(".", O_RDONLY), SESSION_SAMPLES),
				 SESSION_CURRENT);
	CHECK(file_for_each(top, "tests/fixtures/format-1-contexts/samples/current", copy_durably,
			    &to));
	saved = acknowledged = offered = rig_stored(NULL);
	open_rig();
	faults.before_each = check_migration;
	for (unsigned round = 0; !merges; round++) {
		work(round);
		offered += 900;
		CHECK(round < 20 && flush() == 0);
		acknowledged = offered;
		merge(&retention);
	}
	faults.active = false;
	CHECK(saved);
	CHECK_EQ(rig_stored(NULL), offered);
	rig_close(&rig);
}

/* Returns the statistics once the trouble is over.  A flush that fails has to say why. */
static struct stats live_through(struct faults trouble)
{
	struct retention retention = { 0 };
	struct stats stats;

	check_remove("samples");
	rig_open(&rig, "thread", NULL, SMALL_MEMORY);
	rig.session.max_size = 88 << 10;
	faults = trouble;
	faults.active = true;
	for (unsigned round = 0; round < 4; round++) {
		work(round);
		*err.text = 0;
		CHECK(flush() == 0 || *err.text);
		merge(&retention);
	}
	faults.active = false;
	CHECK(flush() == 0);
	stats = store_totals(&rig.collector.store);
	CHECK_EQ(stats.n[STAT_TAKEN], 3600);
	CHECK_EQ(rig_stored(NULL) + stats_lost(&stats), 3600);
	rig_close(&rig);
	return stats;
}

static void each_operation_fails_in_turn(void)
{
	uint64_t count, lossless = 0;

	live_through((struct faults){ 0 });
	count = faults.operations;
	CHECK(merges && count > 100);
	for (uint64_t n = 1; n <= count; n++) {
		struct stats stats =
			live_through((struct faults){ .fail_operation = n, .error = EIO });

		lossless += !stats_lost(&stats);
		live_through((struct faults){
			.fail_operation = n, .error = ENOSPC, .keeps_failing = true });
	}
	/* What was evicted is lost, and counted so, only if a sync fails. */
	CHECK(lossless > count / 2);
}

static void each_allocation_fails_in_turn(void)
{
	uint64_t count;

	live_through((struct faults){ 0 });
	count = faults.allocations;
	CHECK(merges && count > 100);
	for (uint64_t n = 1; n <= count; n++)
		live_through((struct faults){ .fail_allocation = n });
}

static void a_full_disk_loses_nothing_within_the_memory_bound(void)
{
	rig_open(&rig, "none", NULL, 1 << 20);
	faults = (struct faults){
		.active = true, .fail_operation = 1, .keeps_failing = true, .error = ENOSPC
	};
	for (unsigned round = 0; round < 50; round++) {
		work(round % 4);
		CHECK(flush() == -ENOSPC && strstr(err.text, "space"));
	}
	faults.active = false;
	CHECK(flush() == 0);
	CHECK_EQ(rig_stored(NULL), 50 * 900);
	rig_close(&rig);
}

static void flush_after(int64_t ms, int64_t step_ms)
{
	work(0);
	faults.uptime_ms += ms - 10000;
	faults.wall_ms += ms - 10000 + step_ms;
	CHECK(flush() == 0);
}

static void boot(const char *id, int64_t wall_ms)
{
	faults = (struct faults){ .wall_ms = wall_ms };
	open_rig();
	rig.run.boot_id = id;
}

static void order_survives_1970_steps_and_reboots(void)
{
	const int64_t set = INT64_C(1800000000000),
		      far = sizeof(time_t) > 4 ? INT64_C(2200000000000) : set + 900000;
	const int64_t ends[] = { set - 60000, set, set + 60000, set + 120000, far };
	struct db_snapshot snapshot;
	struct db_span *spans;

	boot("first", 0);
	flush_after(60000, 0);
	flush_after(60000, set - 120000 + 3600000); /* an hour wrong... */
	flush_after(60000, -3600000);		    /* ...and then right */
	rig_close(&rig);
	boot("never set", 0);
	flush_after(60000, 0);
	rig_close(&rig);
	boot("after 2038", far - 60000);
	flush_after(60000, 0);
	rig_close(&rig);
	CHECK(db_snapshot_open(&snapshot, "samples/current", false, &err) == 0);
	spans = db_snapshot_spans(&snapshot);
	CHECK_EQ(snapshot.window_count, ARRAY_SIZE(ends));
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		CHECK_EQ(spans[i].stamp.end_ms, ends[i]);
		CHECK_EQ(spans[i].stamp.start_ms, ends[i] - 60000);
		CHECK_EQ(spans[i].flags, i == 3 ? DB_WINDOW_GUESSED : 0);
	}
	free(spans);
	db_snapshot_close(&snapshot);
}

int main(void)
{
	static const struct test tests[] = {
		TEST(a_cut_at_any_operation_keeps_what_was_acknowledged),
		TEST(a_cut_while_format_1_is_added_to_and_merged_loses_nothing),
		TEST(each_operation_fails_in_turn),
		TEST(each_allocation_fails_in_turn),
		TEST(a_full_disk_loses_nothing_within_the_memory_bound),
		TEST(order_survives_1970_steps_and_reboots),
	};
	struct rlimit files;

	/* The seam holds every file that there has been. */
	CHECK(getrlimit(RLIMIT_NOFILE, &files) == 0);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	if (access("/dev/shm", W_OK) == 0)
		setenv("TMPDIR", "/dev/shm", 0);
	return check_run(tests, ARRAY_SIZE(tests));
}
