/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From ring buffers to images: order across CPUs, mappings, and state that stays bounded. */

#include "daemon/sampler/perf/sideband.h"
#include "daemon/unwind/compile.h"
#include "libutil/os/clock.h"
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

#if defined(__x86_64__)
/* The end of a function that has realigned its stack, as gcc describes it.  It is never run. */
__asm__(".pushsection .text\n"
	".cfi_startproc\n"
	".cfi_def_cfa %r10, 0\n"
	".cfi_escape 0x10, 6, 2, 0x76, 0\n" /* the caller's rbp is where rbp points */
	"	pop %rbp\n"
	"realigned_lea:\n"
	"	lea -8(%r10), %rsp\n"
	".cfi_def_cfa %rsp, 8\n"
	"realigned_ret:\n"
	"	ret\n"
	".cfi_endproc\n"
	".popsection");

extern const char realigned_lea[], realigned_ret[];
extern const char elf_header[] __asm__("__ehdr_start"); /* the linker defines it */

static bool restores_frame_pointer(const struct rule *rule)
{
	CHECK(rule->count);
	for (unsigned i = 0; i < rule->count; i++)
		if (rule->steps[i].target == x86_64_arch.fp)
			return true;
	return false;
}

/* The BPF program goes by the table alone, so there too rbp must not be restored twice. */
static void the_table_is_right_at_the_return_from_a_realigned_frame(void)
{
	static struct code code;
	struct rule at_lea = { 0 };
	uint64_t bias, ret;

	CHECK(code_open(&code, (struct rawelf){ .fd = open("/proc/self/exe", O_RDONLY) }));
	bias = (uintptr_t)elf_header - code.table.base;
	ret = (uintptr_t)realigned_ret - bias;
	CHECK(compile_range(&code, &x86_64_arch, ret, ret + 1));
	CHECK(table_find(&code.table, ret) >= TABLE_FIRST_RULE);
	CHECK(!restores_frame_pointer(table_rule(&code.table, table_find(&code.table, ret))));
	x86_64_arch.find_rule(&code, (uintptr_t)realigned_lea - bias, RULE_EXACT, &at_lea);
	CHECK(!restores_frame_pointer(&at_lea));
	code_close(&code);
}
#endif

static uint64_t interval_ms(const struct activity *a, uint64_t now_ms)
{
	return activity_command_interval_ns(a, now_ms * NS_PER_MS) / NS_PER_MS;
}

static void drains_are_rare_only_while_one_program_keeps_running(void)
{
	struct activity a = { 0 }, once;

	activity_note_drain(&a, 20, 0, 990 * NS_PER_MS); /* the session has samples already */
	activity_note_exec(&a, 1000 * NS_PER_MS);
	CHECK_EQ(interval_ms(&a, 1200), 10);
	CHECK_EQ(interval_ms(&a, 2000), 100);
	activity_note_drain(&a, 50, 0, 9000 * NS_PER_MS);
	CHECK_EQ(interval_ms(&a, 9000), 500);
	activity_note_drain(&a, 50, 0, 9500 * NS_PER_MS); /* it sleeps */
	CHECK_EQ(interval_ms(&a, 9500), 100);
	activity_note_drain(&a, 90, 1, 20000 * NS_PER_MS); /* a script has a new function */
	CHECK_EQ(activity_safe_sleep_ns(&a, 20000 * NS_PER_MS), 0);
	CHECK_EQ(interval_ms(&a, 28000), 500);
	once = a;
	activity_note_exec(&once, 28000 * NS_PER_MS);
	CHECK_EQ(interval_ms(&once, 90000), 100);
	a.retitled_at = 21000 * NS_PER_MS;
	CHECK_EQ(interval_ms(&a, 21100), 10);
	CHECK_EQ(interval_ms(&a, 90000), 100);
}

static void only_programs_that_can_be_caught_hurry_drains(void)
{
	struct activity a = { .exec_at = 1000 * NS_PER_MS };

	for (int i = 0; i < 1000; i++)
		activity_note_exit(&a, NS_PER_MS);
	CHECK_EQ(interval_ms(&a, 1001), 100);
	/* As in a build, where a few helpers come with each brief compilation. */
	for (int i = 0; i < 1000; i++) {
		activity_note_exit(&a, i % 20 ? NS_PER_MS : 30 * NS_PER_MS);
		CHECK_EQ(interval_ms(&a, 1001), 10);
	}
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
		TEST(drains_are_rare_only_while_one_program_keeps_running),
		TEST(only_programs_that_can_be_caught_hurry_drains),
#if defined(__x86_64__)
		TEST(the_table_is_right_at_the_return_from_a_realigned_frame),
#endif
	};

	return check_run(tests, ARRAY_SIZE(tests));
}
