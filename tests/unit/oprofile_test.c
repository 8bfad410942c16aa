/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a guest cannot show of the legacy driver: counter mode on a fake tree, and odd streams. */

#include "daemon/sampler/oprofile/value.h"
#include "daemon/sampler/oprofile/words.h"
#include "libutil/os/file.h"
#include "tests/support/check.h"
#include "tests/support/rig.h"

/* The driver's records. */
#define ESC UINT64_MAX
#define TASK(tid, app, tgid) ESC, 1, tid, app, ESC, 7, tgid
#define CPU(number) ESC, 2, number
#define COOKIE(value) ESC, 3, value
#define KERNEL ESC, 4
#define USER ESC, 5
#define TRACE ESC, 8
#define AT(address) address, 0

static struct settings settings;
static struct db_run run;
static struct tree_setup setup;
static struct errmsg err;

static void put(const char *path, const char *text)
{
	check_write_file(path, text, strlen(text));
}

static uint64_t value_of(const char *path)
{
	uint64_t value;

	CHECK(value_read(AT_FDCWD, path, &value) == 0);
	return value;
}

/*
 * counters has a digit or a letter for each folder, in which someone has left the counter switched
 * on.
 */
static int program(const char *cpu_type, const char *counters, const char *events)
{
	static const char *const fields[] = { "enabled",   "event",  "count",
					      "unit_mask", "kernel", "user" };
	struct sampler s = { .ops = &oprofile_sampler, .settings = &settings, .run = &run };
	char path[32];

	put("cpu_type", cpu_type);
	put("pointer_size", "4\n");
	put("buffer_size", "131072\n");
	put("buffer_watershed", "32768\n");
	put("cpu_buffer_size", "8192\n");
	for (; *counters; counters++) {
		int number =
			isdigit((unsigned char)*counters) ? *counters - '0' : *counters - 'a' + 10;

		snprintf(path, sizeof(path), "%d", number);
		mkdir(path, 0755);
		for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
			snprintf(path, sizeof(path), "%d/%s", number, fields[i]);
			put(path, "1\n");
		}
	}
	run = (struct db_run){ .cpu_khz = 997000 };
	settings.event_count = settings.default_event = false;
	CHECK(settings_set(&settings, SETTING_EVENT, events, &err) == 0);
	return tree_program(AT_FDCWD, &s, &setup, &err);
}

static void the_default_is_cycles_at_the_frequency(void)
{
	CHECK_EQ(program("arm/armv7-ca9", "0123", "default"), 0);
	CHECK(value_of("0/enabled") == 1 && value_of("0/event") == 0xff &&
	      value_of("0/count") == 1000000);
	CHECK(value_of("1/enabled") == 0 && value_of("3/enabled") == 0);
	CHECK(setup.event_of[0] == 0 && setup.event_of[1] == -1 && setup.word_size == 4);
}

static void events_get_the_counters_that_suit_them(void)
{
	CHECK_EQ(program("mips/24K", "01", "CYCLES:50000:0:0:1,BRANCH_INSNS:2000"), 0);
	CHECK(value_of("0/event") == 2 && value_of("0/count") == 2000 && setup.event_of[0] == 1);
	CHECK(value_of("1/event") == 0 && value_of("1/kernel") == 0 && value_of("1/user") == 1);
	CHECK(program("mips/24K", "01", "ICACHE_MISSES:999,MISPREDICTED_BRANCH_INSNS:999") < 0 &&
	      strstr(err.text, "give fewer"));
}

static void a_counter_that_the_watchdog_holds_is_passed_over(void)
{
	CHECK_EQ(program("i386/core_2", "12", "LLC_MISSES:6000,r00c8:7000:0x3"), 0);
	CHECK(value_of("1/event") == 0x2e && value_of("1/unit_mask") == 0x41);
	CHECK(value_of("2/event") == 0xc8 && value_of("2/unit_mask") == 3);
}

static void each_cpu_of_an_mpcore_is_programmed(void)
{
	CHECK_EQ(program("arm/mpcore", "0123456789abcdefghij", "CPU_CYCLES:50000"), 0);
	for (int counter = 0; counter < 20; counter++) {
		bool is_first_of_cpu = counter < 12 && counter % 3 == 0;
		char path[32];

		snprintf(path, sizeof(path), "%d/enabled", counter);
		CHECK_EQ(value_of(path), is_first_of_cpu);
		CHECK_EQ(setup.event_of[counter], is_first_of_cpu ? 0 : -1);
	}
}

static void the_cortex_a9_has_its_own_event_for_instructions(void)
{
	CHECK_EQ(program("arm/armv7-ca9", "0123", "instructions:50000"), 0);
	CHECK_EQ(value_of("1/event"), 0x68);
	CHECK_EQ(program("arm/armv7-ca15", "0123", "instructions:50000"), 0);
	CHECK_EQ(value_of("1/event"), 0x08);
}

static void what_cannot_be_counted_is_refused(void)
{
	CHECK(program("ppc64/power7", "0", "default") < 0 && strstr(err.text, "timer=1"));
	CHECK(program("arm/armv6", "012", "CPU_CYCLES:10") < 0 && strstr(err.text, "swamp"));
	CHECK(program("timer", "", "CPU_CYCLES:100000") < 0 && strstr(err.text, "only a timer"));
}

static void a_small_buffer_gets_a_watershed_below_it(void)
{
	settings.buffer_size = 4096;
	CHECK_EQ(program("timer", "", "default"), 0);
	CHECK(setup.buffer_words == 4096 && value_of("buffer_watershed") == 1024);
	settings.buffer_watershed = 4096;
	CHECK(program("timer", "", "default") < 0 && strstr(err.text, "--buffer-watershed"));
}

static int name_cookie(uint64_t cookie, char *path, size_t size)
{
	return cookie == ESC || cookie == UINT32_MAX
		       ? -EINVAL
		       : snprintf(path, size, "/rig/%x", (unsigned)cookie) + 1;
}

static void decode_with(unsigned word_size)
{
	static const uint64_t stream[] = { CPU(1),
					   /* Before any mode or task. */
					   AT(0x10), USER, TASK(813, 0xa, 812), COOKIE(0xb),
					   AT(0x4a8),
					   /* The cookie outlasts the mode. */
					   KERNEL, AT(0xc0001000), USER, AT(0x4b0),
					   /* There is no counter 9. */
					   0x4b0, 9,
					   /* A payload that looks like an escape. */
					   COOKIE(ESC), AT(0x20),
					   /* One sample, with two frames. */
					   TRACE, COOKIE(0xa), AT(0x50), COOKIE(0xb), AT(0x60),
					   AT(0x70),
					   /* The next batch. */
					   CPU(0), KERNEL, TASK(0, 0, 0), AT(0xc0001000),
					   /* An unknown code. */
					   ESC, 99, 1, 2, 3, 4 };
	static struct words words;
	static struct rig rig;
	bool begun[2] = { false, false };
	struct buf bytes = { 0 };
	struct stats stats;

	for (size_t i = 0; i < ARRAY_SIZE(stream); i++) {
		uint32_t narrow = (uint32_t)stream[i];

		buf_add(&bytes, word_size == 4 ? (const void *)&narrow : &stream[i], word_size);
	}
	rig_open(&rig, "lib", NULL, 1 << 20);
	CHECK_EQ(program("timer", "", "default"), 0);
	setup.word_size = word_size;
	words = (struct words){ .sink = collector_sink(&rig.collector),
				.setup = &setup,
				.batch_begun = begun,
				.cpu_limit = 2,
				.cookies = { .sink = collector_sink(&rig.collector),
					     .ask = name_cookie } };
	words_decode(&words, bytes.data, bytes.size, 1);
	rig_dump(&rig);
	CHECK(begun[0] && begun[1]);
	CHECK(rig_stored("/rig/b") == 2 && rig_stored("/rig/a") == 1 &&
	      rig_stored("vmlinux") == 2 && rig_stored("[unknown]") == 1);
	stats = store_totals(&rig.collector.store);
	CHECK(stats.n[STAT_LOST_DRIVER] == 1 && stats.n[STAT_LOST_MALFORMED] == 3 &&
	      stats.n[STAT_TAKEN] == 10);

	/* A full buffer can end anywhere. */
	for (size_t size = 0; size < bytes.size; size += word_size)
		words_decode(&words, bytes.data, size, 1);
	stats = store_totals(&rig.collector.store);
	CHECK_EQ(stats.n[STAT_TAKEN], stats.n[STAT_RECORDED] + stats_lost(&stats));
	cookies_free(&words.cookies);
	rig_close(&rig);
	buf_free(&bytes);
}

static void a_mode_that_the_driver_cannot_leave_out_is_filtered(void)
{
	static const uint64_t stream[] = { CPU(0),    USER,   TASK(813, 0xa, 812), COOKIE(0xb),
					   AT(0x4a8), KERNEL, AT(0xc0001000),	   AT(0xc0001004) };
	static struct words words;
	static struct rig rig;

	rig_open(&rig, "lib", NULL, 1 << 20);
	CHECK_EQ(program("arm/armv6", "012", "CPU_CYCLES:50000:0:0:1"), 0);
	setup.word_size = sizeof(*stream);
	words = (struct words){ .sink = collector_sink(&rig.collector),
				.setup = &setup,
				.cookies = { .sink = collector_sink(&rig.collector),
					     .ask = name_cookie } };
	words_decode(&words, stream, sizeof(stream), 1);
	rig_dump(&rig);
	CHECK(rig_stored("/rig/b") == 1 && rig_stored("vmlinux") == 0);
	CHECK_EQ(store_totals(&rig.collector.store).n[STAT_FILTERED], 2);
	cookies_free(&words.cookies);
	rig_close(&rig);
}

static void streams_of_four_byte_words(void)
{
	decode_with(4);
}

static void streams_of_eight_byte_words(void)
{
	decode_with(8);
}

int main(void)
{
	static const struct test tests[] = {
		TEST(the_default_is_cycles_at_the_frequency),
		TEST(events_get_the_counters_that_suit_them),
		TEST(a_counter_that_the_watchdog_holds_is_passed_over),
		TEST(each_cpu_of_an_mpcore_is_programmed),
		TEST(the_cortex_a9_has_its_own_event_for_instructions),
		TEST(a_mode_that_the_driver_cannot_leave_out_is_filtered),
		TEST(what_cannot_be_counted_is_refused),
		TEST(a_small_buffer_gets_a_watershed_below_it),
		TEST(streams_of_four_byte_words),
		TEST(streams_of_eight_byte_words),
	};

	return check_run(tests, ARRAY_SIZE(tests));
}
