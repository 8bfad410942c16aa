/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From ring buffers to images: order across CPUs, mappings, and state that stays bounded. */

#include "daemon/sampler/perf/sideband.h"
#include "tests/support/check.h"
#include "tests/support/rig.h"

#define MEMORY (2 << 20)
#define PAGE UINT64_C(4096)

static struct rig rig;

static unsigned any_cpu(void)
{
	return (unsigned)check_random(RIG_CPUS);
}

/* A model small enough to be plainly right: for each process, which file each page holds. */
enum {
	PIDS = 6,
	PAGES = 16,
	FILES = 5
};

static struct {
	bool alive;
	int file[PAGES]; /* 0 for none */
} model[PIDS + 1];

static const char *const files[FILES + 1] = { "[unknown]", "/rig/a", "/rig/b",
					      "/rig/c",	   "/rig/d", "/rig/e" };

static void random_step(uint64_t expected[])
{
	uint32_t pid = 1 + (uint32_t)check_random(PIDS), parent = 1 + (uint32_t)check_random(PIDS);
	uint64_t page = check_random(PAGES), choice = check_random(20);

	if (!model[pid].alive && model[parent].alive) {
		rig_fork(&rig, any_cpu(), parent, pid, pid);
		model[pid] = model[parent];
	} else if (!model[pid].alive || choice == 0) {
		rig_exec(&rig, any_cpu(), pid);
		memset(model[pid].file, 0, sizeof(model[pid].file));
		model[pid].alive = true;
	} else if (choice == 1) {
		rig_exit(&rig, any_cpu(), pid, pid);
		model[pid].alive = false;
	} else if (choice < 8) {
		uint64_t pages = 1 + check_random(PAGES - page);
		int file = 1 + (int)check_random(FILES);

		rig_map(&rig, any_cpu(), pid, page * PAGE, pages * PAGE, files[file]);
		while (pages--)
			model[pid].file[page + pages] = file;
	} else {
		rig_sample(&rig, any_cpu(), pid, pid, page * PAGE + check_random(PAGE), false);
		expected[model[pid].file[page]]++;
	}
}

static void random_histories_on_random_cpus_match_a_model(void)
{
	uint64_t expected[FILES + 1] = { 0 };

	rig_open(&rig, "all", NULL, MEMORY);
	for (int step = 0; step < 200000; step++) {
		random_step(expected);
		if (check_random(300) == 0)
			perf_stream_drain(&rig.stream);
	}
	rig_dump(&rig);
	for (int file = 0; file <= FILES; file++)
		CHECK(expected[file] > 1000 && rig_stored(files[file]) == expected[file]);
	rig_close(&rig);
}

static void a_split_mapping_keeps_its_offsets(void)
{
	struct maps *maps;

	rig_open(&rig, "none", NULL, MEMORY);
	rig_exec(&rig, 0, 9);
	rig_map(&rig, 0, 9, 0x10000, 0x8000, "/rig/a");
	rig_map(&rig, 0, 9, 0x12000, 0x1000, "//anon");
	perf_stream_drain(&rig.stream);
	maps = &tasks_thread(&rig.collector.tasks, 9, 9)->process->maps;
	CHECK_EQ(maps->count, 3);
	CHECK_EQ(maps_find(maps, 0x11fff)->end, 0x12000);
	CHECK_STR(maps_find(maps, 0x12000)->binary->path, "anon");
	CHECK_EQ(maps_find(maps, 0x13000)->offset, 0x3000);
	CHECK(!maps_find(maps, 0x18000));
	rig_close(&rig);
}

static void an_offset_in_pages_becomes_one_in_bytes(void)
{
	uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
	struct {
		struct perf_event_header header;
		uint32_t tgid, tid;
		uint64_t start, size, offset;
		char path[8];
	} record = { { PERF_RECORD_MMAP, 0, sizeof(record) }, 9, 9, 0x10000, 0x8000, 3, "/rig/a" };
	struct sideband decoded;

	CHECK_EQ(perf_sideband_decode(&record.header, false, &decoded), 1);
	CHECK_EQ(decoded.region.offset, 3 * page);
	record.offset = 3 * page;
	CHECK_EQ(perf_sideband_decode(&record.header, false, &decoded), 1);
	CHECK_EQ(decoded.region.offset, 3 * page);
}

static void threads_outlive_the_first_and_vanish_at_exec(void)
{
	rig_open(&rig, "thread", NULL, MEMORY);
	rig_exec(&rig, 0, 9);
	rig_map(&rig, 0, 9, 0x10000, PAGE, "/rig/a");
	rig_fork(&rig, 0, 9, 9, 10);
	rig_exit(&rig, 0, 9, 9);
	for (uint32_t pid = 100; pid < 100 + 2 * TASKS_MAX_PASSING; pid++)
		rig_short_process(&rig, pid, "/rig/other", 0);
	rig_sample(&rig, 1, 9, 10, 0x10000, false);
	/* Thread 10 calls exec and becomes 9.  No exit is ever reported for it. */
	rig_exec(&rig, 1, 9);
	rig_map(&rig, 1, 9, 0x10000, PAGE, "/rig/b");
	rig_sample(&rig, 2, 9, 9, 0x10000, false);
	rig_exit(&rig, 2, 9, 9);
	rig_dump(&rig);
	CHECK(rig_stored("/rig/a") == 1 && rig_stored("/rig/b") == 1);
	CHECK_EQ(rig.collector.tasks.threads.count, rig.collector.tasks.passing_count);
	rig_close(&rig);
}

static void lost_sideband_is_never_guessed_around(void)
{
	struct stats totals;

	rig_open(&rig, "none", NULL, MEMORY);
	rig_exec(&rig, 0, 9);
	rig_map(&rig, 0, 9, 0x10000, PAGE, "/rig/a");
	rig_sample(&rig, 1, 9, 9, 0x10000, false);
	rig_lost(&rig, 1, false, 40);
	rig_sample(&rig, 1, 9, 9, 0x10000, false);
	rig_lost(&rig, 2, true, 7);
	rig_sample(&rig, 1, 9, 9, 0x10000, false);
	rig_dump(&rig);
	totals = store_totals(&rig.collector.store);
	CHECK(rig_stored("/rig/a") == 2 && rig_stored("[unknown]") == 1);
	CHECK(totals.n[STAT_TAKEN] == 43 && totals.n[STAT_LOST_OVERFLOW] == 40 &&
	      totals.n[STAT_RESYNCS] == 1);
	rig_close(&rig);
}

static void only_a_crowded_ring_is_said_to_overflow(void)
{
	const struct stats *stats;
	struct perf_ring *ring;

	rig_open(&rig, "none", NULL, MEMORY);
	stats = store_stats(&rig.collector.store);
	ring = &rig.stream.rings[1];
	perf_stream_note_lost(&rig.stream, ring, 3);
	while (ring->page->data_head <= ring->size / 2)
		rig_sample(&rig, 0, 9, 9, 0x10000, true);
	perf_stream_drain(&rig.stream);
	perf_stream_note_lost(&rig.stream, ring, 3 + 40);
	rig_lost(&rig, 0, false, 40); /* the same ones, told again */
	perf_stream_drain(&rig.stream);
	perf_stream_note_lost(&rig.stream, ring, 3 + 40 + 2);
	CHECK_EQ(stats->n[STAT_LOST_OVERFLOW], 40);
	CHECK_EQ(stats->n[STAT_LOST_DRIVER], 5);
	rig_close(&rig);
}

static void rings_of_garbage_keep_the_statistics(void)
{
	struct stats totals;

	rig_open(&rig, "all", NULL, MEMORY);
	for (int round = 0; round < 2000; round++) {
		struct perf_ring *ring = &rig.stream.rings[check_random((uint64_t)2 * RIG_CPUS)];

		for (uint32_t pid = 1; pid <= RIG_CPUS; pid++)
			rig_short_process(&rig, pid, "/rig/a", 4);
		((uint8_t *)(ring->page + 1))[(ring->tail + check_random(128)) % ring->size] =
			(uint8_t)check_random(256);
		perf_stream_drain(&rig.stream);
		CHECK_EQ(ring->tail, ring->page->data_head);
	}
	rig_dump(&rig);
	totals = store_totals(&rig.collector.store);
	CHECK(totals.n[STAT_LOST_MALFORMED] > 0);
	CHECK_EQ(totals.n[STAT_TAKEN], rig_stored(NULL) + stats_lost(&totals));
	rig_close(&rig);
}

static void check_shape(const struct htable *table, size_t most)
{
	struct table_shape shape = check_table_shape(table);

	CHECK(shape.entries <= most && shape.buckets <= MAX(2 * most, 16));
	CHECK(shape.probes <= 2 * shape.entries && shape.longest <= 10);
}

static void check_tables(bool filtered)
{
	struct collector *c = &rig.collector;
	size_t keys = 0, probes = 0;

	check_shape(&c->tasks.threads, TASKS_MAX_PASSING);
	check_shape(&c->tasks.processes, TASKS_MAX_PASSING);
	check_shape(&c->binaries.table, 3);
	check_shape(&c->images, filtered ? 3 : 5);
	CHECK(intern_count(&c->store.live.contexts) <= MEMORY / 4 / 32);
	CHECK(c->store.live.bytes + c->store.live.contexts.bytes <= MEMORY + 4096);
	htable_for_each(node, &c->images) {
		const struct intmap *rows = &container_of(node, struct image, node)->live.rows;

		keys += intmap_size(rows);
		for (uint32_t i = 0; i < rows->capacity; i++)
			if (rows->slots[i].number)
				probes += 1 + ((i - intmap_home(rows, rows->slots[i].key,
								rows->slots[i].tag)) &
					       (rows->capacity - 1));
	}
	CHECK(keys > 0 && probes <= 3 * keys);
}

/* The load under which OProfile's daemon ground to a halt, with the resets and without. */
static void churn(const char *filter, bool resets)
{
	rig_open(&rig, "thread", filter, MEMORY);
	for (uint32_t n = 1; n <= 100000; n++) {
		rig_short_process(&rig, 1 + n, n % 4 ? "/rig/other" : "/rig/wanted", 6);
		if (n != 100 && n % 2500)
			continue;
		perf_stream_drain(&rig.stream);
		check_tables(filter);
		if (resets)
			rig_reset(&rig);
	}
	rig_dump(&rig);
	CHECK_EQ(rig_stored(NULL), resets ? 0 : filter ? 50000 : 600000);
	rig_close(&rig);
}

static void tables_stay_flat_as_processes_come_and_go(void)
{
	churn(NULL, true);
	churn(NULL, false);
}

static void tables_stay_flat_under_a_filter(void)
{
	churn("/rig/wanted", true);
	churn("/rig/wanted", false);
}

static void a_filtered_sample_leaves_nothing_behind(void)
{
	rig_open(&rig, "all", "/rig/wanted", MEMORY);
	for (uint32_t pid = 2; pid < 1000; pid++)
		rig_short_process(&rig, pid, "/rig/other", 6);
	perf_stream_drain(&rig.stream);
	CHECK(rig.collector.store.live.bytes == 0 && rig.collector.store.live.contexts.bytes == 0);
	CHECK_EQ(store_totals(&rig.collector.store).n[STAT_FILTERED], 998 * 6);
	rig_close(&rig);
}

/* Each page's offset is its own, so any mistake in splitting or trimming shows. */
static void thousands_of_mappings_match_a_model(void)
{
	enum {
		SPACE = 6000
	};
	static uint64_t offsets[SPACE]; /* 0 where nothing is mapped */
	struct maps maps = { 0 }, copy = { 0 };
	struct strlist no_filter = { 0 };
	struct binaries binaries;
	struct binary *binary;

	binaries_init(&binaries, NULL, &no_filter);
	binary = binary_find(&binaries, &(struct file_ref){ .path = "/made/up" });
	for (uint64_t i = 1; i < 20000; i++) {
		uint64_t start = check_random(SPACE), size = 1 + check_random(i % 2000 ? 3 : 900);
		struct mapping m = { .start = start,
				     .end = MIN(start + size, SPACE),
				     .offset = i * SPACE,
				     .binary = check_random(8) ? binary : NULL };

		maps_insert(&maps, &m);
		for (uint64_t page = m.start; page < m.end; page++)
			offsets[page] = m.binary ? m.offset + page - m.start : 0;
	}
	maps_copy(&copy, &maps);
	maps_clear(&maps);
	CHECK(copy.count > 2000);
	CHECK_EQ(binary->refs, copy.count + 1);
	for (uint64_t page = 0; page < SPACE; page++) {
		const struct mapping *m = maps_find(&copy, page);

		CHECK_EQ(m ? maps_offset(m, page) : 0, offsets[page]);
	}
	maps_clear(&copy);
	binary_put(binary);
	binaries_free(&binaries);
}

int main(void)
{
	static const struct test tests[] = {
		TEST(random_histories_on_random_cpus_match_a_model),
		TEST(a_split_mapping_keeps_its_offsets),
		TEST(thousands_of_mappings_match_a_model),
		TEST(an_offset_in_pages_becomes_one_in_bytes),
		TEST(threads_outlive_the_first_and_vanish_at_exec),
		TEST(lost_sideband_is_never_guessed_around),
		TEST(only_a_crowded_ring_is_said_to_overflow),
		TEST(rings_of_garbage_keep_the_statistics),
		TEST(tables_stay_flat_as_processes_come_and_go),
		TEST(tables_stay_flat_under_a_filter),
		TEST(a_filtered_sample_leaves_nothing_behind),
	};

	return check_run(tests, ARRAY_SIZE(tests));
}
