/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sweeps of power cuts, failing I/O and failing allocation over a dump, a merge, a save and a
 * reset. */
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

static void merge(struct budget *budget)
{
	merges += budget_keep(budget, &rig.collector.store, &rig.collector.tasks,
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
	struct budget budget = { 0 };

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
		merge(&budget);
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

/* Returns the books once the trouble is over.  A flush that fails has to say why. */
static struct stats live_through(struct faults trouble)
{
	struct budget budget = { 0 };
	struct stats books;

	check_remove("samples");
	rig_open(&rig, "thread", NULL, SMALL_MEMORY);
	rig.session.max_size = 88 << 10;
	faults = trouble;
	faults.active = true;
	for (unsigned round = 0; round < 4; round++) {
		work(round);
		*err.text = 0;
		CHECK(flush() == 0 || *err.text);
		merge(&budget);
	}
	faults.active = false;
	CHECK(flush() == 0);
	books = store_totals(&rig.collector.store);
	CHECK_EQ(books.n[STAT_TAKEN], 3600);
	CHECK_EQ(rig_stored(NULL) + stats_lost(&books), 3600);
	rig_close(&rig);
	return books;
}

static void each_operation_fails_in_turn(void)
{
	uint64_t count, lossless = 0;

	live_through((struct faults){ 0 });
	count = faults.operations;
	CHECK(merges && count > 100);
	for (uint64_t n = 1; n <= count; n++) {
		struct stats books =
			live_through((struct faults){ .fail_operation = n, .error = EIO });

		lossless += !stats_lost(&books);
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
	struct db_moment *moments;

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
	moments = db_snapshot_moments(&snapshot);
	CHECK_EQ(snapshot.window_count, ARRAY_SIZE(ends));
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		CHECK_EQ(moments[i].stamp.end_ms, ends[i]);
		CHECK_EQ(moments[i].stamp.start_ms, ends[i] - 60000);
		CHECK_EQ(moments[i].flags, i == 3 ? DB_WINDOW_GUESSED : 0);
	}
	free(moments);
	db_snapshot_close(&snapshot);
}

int main(void)
{
	static const struct test tests[] = {
		TEST(a_cut_at_any_operation_keeps_what_was_acknowledged),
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
