/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From counts in memory to the session on disk, and back. */
#include <signal.h>
#include <sys/resource.h>

#include "libdb/session/reader.h"
#include "libutil/os/clock.h"
#include "libutil/os/file.h"
#include "tests/support/check.h"
#include "tests/support/rig.h"

#define SMALL (32 << 10)
#define LARGE (2 << 20)

static struct rig rig;

static void run_images(unsigned first, unsigned count, unsigned samples)
{
	char path[32];

	for (unsigned i = first; i < first + count; i++) {
		snprintf(path, sizeof(path), "/rig/program%u", i);
		rig_short_process(&rig, 100 + i, path, samples);
	}
	perf_stream_drain(&rig.stream);
}

static void check_statistics(void)
{
	struct stats s = store_totals(&rig.collector.store);

	CHECK_EQ(s.n[STAT_TAKEN], s.n[STAT_RECORDED] + s.n[STAT_FILTERED] + stats_lost(&s));
}

static void five_thousand_images_with_few_descriptors(void)
{
	CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 12, 12 }) == 0);
	rig_open(&rig, "all", NULL, SMALL);
	run_images(0, 5000, 3);
	run_images(0, 5000, 3);
	rig_dump(&rig);
	CHECK(db_writer_open_files(rig.collector.store.writer) <= 8);
	rig_close(&rig);
	CHECK_EQ(rig_stored(NULL), 30000);
	CHECK_EQ(rig_stored("/rig/program4321"), 2);
}

static uint64_t rig_time(void)
{
	return rig.time;
}

static void past_windows_are_written_early(void)
{
	const unsigned windows = 40, addresses = 1000;
	struct store *store = &rig.collector.store;

	rig_open(&rig, "none", NULL, 16 * LARGE);
	store->clock.sample_ns = rig_time;
	store_pass_time(store);
	store_set_grain(store, 100, 10000);
	rig_exec(&rig, 0, 1);
	rig_map(&rig, 0, 1, 0x10000, 0x10000, "/rig/program");
	for (unsigned window = 0; window < windows; window++, rig.time += 100 * NS_PER_MS) {
		for (unsigned i = 0; i < 2 * addresses; i++)
			rig_sample(&rig, 0, 1, 1, 0x10000 + 4 * (i % addresses), false);
		perf_stream_drain(&rig.stream);
		CHECK(!FULL_BUILD || store->live.bytes < 300 << 10);
	}
	CHECK_EQ(store->evicted > 0, FULL_BUILD); /* a board's build waits for its memory limit */
	CHECK(store->live.grain.count >= windows);
	rig_dump(&rig);
	CHECK_EQ(rig_stored("/rig/program"), 2 * windows * addresses);
	rig_close(&rig);
}

static void evictions_commit_nothing(void)
{
	rig_open(&rig, "none", NULL, SMALL);
	run_images(0, 10, 30);
	rig_dump(&rig);
	run_images(0, 300, 30);
	CHECK(rig.collector.store.evicted > 0);
	CHECK_EQ(rig_stored(NULL), 300);

	/* As after a kill: the next collector must not bring the evicted blocks to life. */
	rig_close(&rig);
	rig_open(&rig, "none", NULL, SMALL);
	run_images(5, 10, 3);
	rig_dump(&rig);
	CHECK_EQ(rig_stored(NULL), 330);
	rig_close(&rig);
}

static void counts_go_past_32_bits(void)
{
	struct sample sample = { .address = 0x1000,
				 .count = UINT32_MAX - 5,
				 .mode = SAMPLE_KERNEL };

	rig_open(&rig, "none", NULL, LARGE);
	for (int i = 0; i < 3; i++) {
		sink_sample(collector_sink(&rig.collector), &sample);
	}
	rig_dump(&rig);
	CHECK_EQ(rig_stored(NULL), UINT64_C(3) * sample.count);
	rig_close(&rig);
}

static void limit_file_size(rlim_t size)
{
	CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ size, RLIM_INFINITY }) == 0);
}

/* Files may not grow past a size, which rises until the flush gets through. */
static void failed_flushes_lose_nothing_and_count_nothing_twice(void)
{
	uint64_t expected = 0, committed = 0;
	unsigned failures = 0;
	struct errmsg err;

	signal(SIGXFSZ, SIG_IGN);
	rig_open(&rig, "none", NULL, LARGE);
	for (rlim_t size = 0; committed == 0; size += 7) {
		run_images(0, 3, 30);
		expected += 90;
		limit_file_size(size);
		failures += store_flush(&rig.collector.store, (struct db_pause){ 0 }, &err) < 0;
		limit_file_size(RLIM_INFINITY);
		committed = rig_stored(NULL);
	}
	CHECK(failures > 10 && strstr(err.text, "cannot write samples"));
	rig_dump(&rig);
	CHECK_EQ(rig_stored(NULL), expected);
	rig_close(&rig);
}

static void memory_stays_bounded_while_the_disk_fails(void)
{
	struct stats totals;

	signal(SIGXFSZ, SIG_IGN);
	rig_open(&rig, "thread", NULL, SMALL);
	limit_file_size(0);
	run_images(0, 2000, 30);
	limit_file_size(RLIM_INFINITY);
	totals = store_totals(&rig.collector.store);
	CHECK(rig.collector.store.live.bytes + rig.collector.store.live.contexts.bytes <=
	      2 * SMALL + 4096);
	CHECK(totals.n[STAT_LOST_MEMORY] > 0 && totals.n[STAT_TAKEN] == 60000);
	check_statistics();
	rig_dump(&rig);
	CHECK_EQ(rig_stored(NULL), totals.n[STAT_RECORDED]);
	rig_close(&rig);
}

static void count_more(UNUSED void *context)
{
	rig_short_process(&rig, 7, "/rig/late", 3);
	perf_stream_drain(&rig.stream);
}

static void samples_during_a_flush_wait_for_the_next(void)
{
	struct errmsg err;

	rig_open(&rig, "thread", NULL, LARGE);
	run_images(0, 5, 30);
	CHECK(store_flush(&rig.collector.store, (struct db_pause){ count_more, NULL }, &err) == 0);
	CHECK_EQ(rig_stored(NULL), 150);
	rig_dump(&rig);
	CHECK(rig_stored("/rig/late") > 0);
	CHECK_EQ(rig_stored(NULL), 150 + 3 * rig_stored("/rig/late"));
	rig_close(&rig);
}

static void a_removed_session_is_accounted_for(void)
{
	rig_open(&rig, "none", NULL, SMALL);
	run_images(0, 300, 30);
	check_remove("samples");
	rig_dump(&rig);
	CHECK(store_totals(&rig.collector.store).n[STAT_LOST_STORAGE] > 0);
	CHECK_EQ(rig_stored(NULL) + store_totals(&rig.collector.store).n[STAT_LOST_STORAGE], 9000);
	rig_close(&rig);
}

static size_t faults_when_read(void)
{
	struct db_snapshot snapshot;
	size_t faults;

	rig_read(&snapshot, "samples/current", NULL);
	CHECK(snapshot.file_count == 4);
	faults = snapshot.damage.count;
	db_snapshot_close(&snapshot);
	return faults;
}

static void every_flipped_bit_and_every_cut_is_noticed(void)
{
	struct strlist names = { 0 };
	char path[64];

	rig_open(&rig, "all", NULL, LARGE);
	for (int flush = 0; flush < 2; flush++) {
		run_images(0, 1, 6);
		rig_dump(&rig);
	}
	rig_close(&rig);
	CHECK(file_list(AT_FDCWD, "samples/current", &names) == 0 && names.count == 5);
	for (size_t i = 0; i < names.count; i++) {
		struct buf data = { 0 };

		snprintf(path, sizeof(path), "samples/current/%s", names.items[i]);
		CHECK(file_read(AT_FDCWD, path, 1 << 20, &data) == 0);
		for (size_t at = 0; at < data.size; at++) {
			uint8_t bit = (uint8_t)(1 << check_random(8));

			data.data[at] ^= bit;
			check_write_file(path, data.data, data.size);
			CHECK_EQ(faults_when_read(), 1);
			data.data[at] ^= bit;
			CHECK(truncate(path, (off_t)at) == 0);
			CHECK_EQ(faults_when_read(), 1);
		}
		check_write_file(path, data.data, data.size);
		buf_free(&data);
	}
	CHECK_EQ(faults_when_read(), 0);
	strlist_free(&names);
}

static void a_newer_format_is_refused_by_name(void)
{
	struct db_snapshot snapshot;
	struct buf data = { 0 };
	struct errmsg err;

	rig_open(&rig, "none", NULL, LARGE);
	rig_dump(&rig);
	CHECK(file_read(AT_FDCWD, "samples/current/commit", 4096, &data) == 0);
	store_le32(data.data + 8, 99);
	store_le32(data.data + 12, hash_crc32(0, data.data, 12));
	check_write_file("samples/current/commit", data.data, data.size);
	CHECK(db_snapshot_open(&snapshot, "samples/current", false, &err) == -EPROTONOSUPPORT &&
	      strstr(err.text, "version 99"));
	db_snapshot_close(&snapshot);
	CHECK(store_reopen(&rig.collector.store, false, &err) < 0 &&
	      strstr(err.text, "version 99"));
	store_le32(data.data + 8, DB_VERSION | 1U << 31);
	store_le32(data.data + 12, hash_crc32(0, data.data, 12));
	check_write_file("samples/current/commit", data.data, data.size);
	CHECK(store_reopen(&rig.collector.store, false, &err) < 0 && strstr(err.text, "features"));
	buf_free(&data);
	rig_close(&rig);
}

int main(void)
{
	static const struct test tests[] = {
		TEST(five_thousand_images_with_few_descriptors),
		TEST(past_windows_are_written_early),
		TEST(evictions_commit_nothing),
		TEST(counts_go_past_32_bits),
		TEST(failed_flushes_lose_nothing_and_count_nothing_twice),
		TEST(memory_stays_bounded_while_the_disk_fails),
		TEST(samples_during_a_flush_wait_for_the_next),
		TEST(a_removed_session_is_accounted_for),
		TEST(every_flipped_bit_and_every_cut_is_noticed),
		TEST(a_newer_format_is_refused_by_name),
	};

	return check_run(tests, ARRAY_SIZE(tests));
}
