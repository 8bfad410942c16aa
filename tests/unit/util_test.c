/* SPDX-License-Identifier: GPL-2.0-or-later */
/* libutil */

#include "libutil/base/number.h"
#include "libutil/config/daemonrc.h"
#include "libutil/elf/elfid.h"
#include "libutil/os/file.h"
#include "libutil/os/path.h"
#include "tests/support/check.h"

static void hashes_never_change(void)
{
	CHECK_EQ(hash_crc32(0, "123456789", 9), 0xcbf43926);
	CHECK_EQ(hash_crc32(hash_crc32(0, "123", 3), "456789", 6), 0xcbf43926);
	CHECK_EQ(hash_string(0, "the same on every machine"), 0x83e4a2430739df4b);
}

static void a_long_crc_is_that_of_its_bytes_in_turn(void)
{
	uint8_t bytes[300];
	uint32_t crc = 7;

	for (size_t size = 1; size < sizeof(bytes); size++) {
		bytes[size] = (uint8_t)check_random(256);
		crc = hash_crc32(crc, &bytes[size], 1);
		CHECK_EQ(hash_crc32(7, &bytes[1], size), crc);
	}
}

static void hash_table_grows_and_shrinks(void)
{
	enum {
		COUNT = 20000
	};
	static struct hnode nodes[COUNT];
	struct htable table = { 0 };
	struct table_shape shape;
	size_t visited = 0;

	for (size_t i = 0; i < COUNT; i++)
		htable_insert(&table, &nodes[i], hash_mix(i << 12));
	shape = check_table_shape(&table);
	CHECK(shape.buckets >= COUNT && shape.probes < COUNT * 3 / 2 && shape.longest <= 10);
	for (size_t i = 10; i < COUNT; i++)
		htable_remove(&table, &nodes[i]);
	CHECK(check_table_shape(&table).buckets <= 128);
	htable_for_each(node, &table)
		visited |= (size_t)1 << (node - nodes);
	CHECK_EQ(visited, 1023);
	htable_clear(&table, NULL);
}

static void varints_round_trip_and_stop_at_the_end(void)
{
	for (int i = 0; i < 10000; i++) {
		uint64_t value = check_random(UINT64_MAX) >> check_random(64);
		struct buf out = { 0 };
		struct cursor in;

		buf_add_varint(&out, value);
		in = cursor_over(out.data, out.size);
		CHECK(cursor_varint(&in) == value && !in.bad && !in.left);
		in = cursor_over(out.data, out.size - 1);
		CHECK(cursor_varint(&in) == 0 && in.bad);
		buf_free(&out);
	}
}

static void durations(void)
{
	static const struct {
		const char *text;
		uint64_t ms;
	} cases[] = {
		{ "5", 5000 },
		{ "0.25", 250 },
		{ ".5", 500 },
		{ "90s", 90000 },
		{ "1.5m", 90000 },
		{ "20ms", 20 },
		{ "40000500ms", 40000500 },
		{ "366d", 31622400000 },
		{ "367d", 0 },
		{ "0", 0 },
		{ "-1", 0 },
		{ "", 0 },
		{ "1e3", 0 },
		{ "5 s", 0 },
		{ "99999999999999999999", 0 },
	};
	struct errmsg err;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t ms = 0;

		CHECK_EQ(number_parse_duration("time", cases[i].text, &ms, &err),
			 cases[i].ms ? 0 : -EINVAL);
		CHECK_EQ(ms, cases[i].ms);
	}
}

static void event_specifications(void)
{
	static const char *const cases[][2] = {
		{ "CPU_CYCLES:0x10", "CPU_CYCLES:16:0:1:1" },
		{ "cycles", "cycles::0:1:1" },
		{ "cycles::0:1:1", "cycles::0:1:1" },
		{ "L1D:0:REPLACEMENT", "L1D:0:REPLACEMENT:1:1" },
		{ "skl::L1D:0:REPLACEMENT", "skl::L1D::REPLACEMENT:1:1" },
		{ "skl::L1D:500:REPLACEMENT:0", "skl::L1D:500:REPLACEMENT:0:1" },
		{ "sched:sched_switch:10", "sched:sched_switch:10:0:1:1" },
		{ "9p:9p_client_req", "9p:9p_client_req::0:1:1" },
		{ "X:10x", NULL },
		{ "X:-1", NULL },
		{ "X:1:0:2", NULL },
		{ "X:1:0:0:0", NULL },
		{ "X:1:0:1:1:1", NULL },
		{ ":5", NULL },
	};
	struct eventspec spec;
	struct errmsg err;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CHECK_EQ(eventspec_parse(cases[i][0], &spec, &err), cases[i][1] ? 0 : -EINVAL);
		if (!cases[i][1])
			continue;
		CHECK_STR(eventspec_format(&spec).text, cases[i][1]);
		/* Settings and sessions hold that text, so it has to mean the same event. */
		CHECK_EQ(eventspec_parse(cases[i][1], &spec, &err), 0);
		CHECK_STR(eventspec_format(&spec).text, cases[i][1]);
	}
}

static int read_rc(const void *text, size_t size, struct settings *s, struct errmsg *err)
{
	check_write_file("rc", text, size);
	*s = (struct settings){ 0 };
	return daemonrc_read(open("rc", O_RDONLY), "rc", s, err);
}

static void settings_keep_any_path(void)
{
	static const char odd[] = "ab \t\n\r\"'\\#=,$;\xff";

	for (int round = 0; round < 500; round++) {
		struct settings written = { 0 }, read;
		struct buf text = { 0 };
		struct errmsg err;
		char path[12] = "/";

		for (size_t i = 1; i < sizeof(path) - 1; i++)
			path[i] = odd[check_random(sizeof(odd) - 1)];
		CHECK(settings_set(&written, SETTING_SESSION_DIR, path, &err) == 0);
		daemonrc_format(&written, &text);
		CHECK(read_rc(text.data, text.size, &read, &err) == 0);
		CHECK_STR(read.session_dir, path);
		settings_free(&written);
		settings_free(&read);
		buf_free(&text);
	}
}

static void settings_as_editors_save_them(void)
{
#define TEXT(literal) literal, sizeof(literal) - 1
	static const struct {
		const char *data;
		size_t size;
	} files[] = {
		{ TEXT("FREQUENCY=50\n") },
		{ TEXT("\357\273\277FREQUENCY=50\r\n\r\n") },
		{ TEXT("# mine\rLATER_KEY=1\r  frequency = '50'  # slow") },
		{ TEXT("export FREQUENCY=\"50\"\t\n") },
		{ TEXT("\377\376F\0R\0E\0Q\0U\0E\0N\0C\0Y\0=\0005\0000\0\r\0\n\0") },
	};
	struct settings s;
	struct errmsg err;

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		CHECK_EQ(read_rc(files[i].data, files[i].size, &s, &err), 0);
		CHECK_EQ(s.frequency, 50);
	}
	CHECK(read_rc("\r\n\r\nFREQUENCY=fast\r\n", 20, &s, &err) < 0 &&
	      strstr(err.text, "rc:3: "));
}

static void paths_longer_than_the_kernel_takes(void)
{
	struct buf path = { 0 };
	int dir;

	buf_add_text(&path, ".");
	while (path.size < 10000)
		buf_printf(&path, "/%0200d", 7);
	dir = path_make_dir(buf_text(&path), 0700);
	CHECK(dir >= 0 && file_is_at(dir, AT_FDCWD, buf_text(&path)));
	close(dir);
	buf_free(&path);
}

static void long_messages_keep_their_remedy(void)
{
	struct errmsg err;

	errmsg_file(&err, -ENOSPC, "cannot write %09000d", 1);
	CHECK(strstr(err.text, "cannot write") && strstr(err.text, "free some space"));
}

static void damaged_elf_is_never_overread(void)
{
	struct buf self = { 0 };
	struct elfid id;

	CHECK(file_read(AT_FDCWD, "/proc/self/exe", 1 << 30, &self) == 0);
	CHECK(elfid_of_memory(self.data, self.size, &id) == 0 && id.size >= 8);
	for (int round = 0; round < 3000; round++) {
		size_t size = 64 + (size_t)check_random(4096);
		uint8_t *copy = malloc(size);
		int result;

		CHECK(copy);
		memcpy(copy, self.data, size);
		for (int i = 0; i < 8; i++)
			copy[check_random(MIN(size, 1024))] = (uint8_t)check_random(256);
		result = elfid_of_memory(copy, size, &id);
		CHECK(result == 0 ? id.size > 0 : result == -ENOEXEC && !id.size);
		free(copy);
	}
	buf_free(&self);
}

int main(void)
{
	static const struct test tests[] = {
		TEST(hashes_never_change),
		TEST(a_long_crc_is_that_of_its_bytes_in_turn),
		TEST(hash_table_grows_and_shrinks),
		TEST(varints_round_trip_and_stop_at_the_end),
		TEST(durations),
		TEST(event_specifications),
		TEST(settings_keep_any_path),
		TEST(settings_as_editors_save_them),
		TEST(paths_longer_than_the_kernel_takes),
		TEST(long_messages_keep_their_remedy),
		TEST(damaged_elf_is_never_overread),
	};

	return check_run(tests, ARRAY_SIZE(tests));
}
