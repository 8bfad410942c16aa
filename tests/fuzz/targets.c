/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "tests/fuzz/targets.h"

#include <sys/socket.h>

#include "daemon/images/jitdump.h"
#include "daemon/images/zip.h"
#include "daemon/import/import.h"
#include "daemon/sampler/oprofile/words.h"
#include "daemon/unwind/compile.h"
#include "libdb/cache/symfile.h"
#include "libdb/compact/history.h"
#include "libdb/compact/merger.h"
#include "libdb/format/commit.h"
#include "libdb/format/live.h"
#include "libdb/session/reader.h"
#include "libutil/config/daemonrc.h"
#include "libutil/elf/symlist.h"
#include "libutil/ipc/control.h"
#include "report/model/select/when.h"
#include "report/symbols/lineprog.h"
#include "tests/support/check.h"
#include "tests/support/rig.h"

static struct errmsg err;

/* Checksums would stop nearly every input, so it is cut into payloads that are given good ones. */
static struct buf as_blocks(const uint8_t *data, size_t size)
{
	struct cursor in = cursor_over(data, size);
	struct buf file = { 0 };

	block_add_file_header(&file, DB_VERSION);
	while (in.left) {
		size_t block = block_begin(&file, (enum block_type)cursor_byte(&in));
		struct cursor payload = cursor_blob(&in);

		buf_add(&file, payload.at, payload.left);
		block_end(&file, block);
	}
	return file;
}

static int as_file(const void *data, size_t size)
{
	check_write_file(COMMIT_NAME, data, size);
	return open(COMMIT_NAME, O_RDONLY);
}

/* Whatever can be merged comes out as a block that can be merged again. */
static void merge_twice(struct db_samples block)
{
	struct buf out[2] = { { 0 } };
	struct merger merger = { 0 };

	for (int i = 0; i < 2; i++) {
		int result = merger_add(&merger, block, NULL);

		CHECK(result == 0 || i == 0);
		merger_encode(&merger, &block.stamp, &out[i]);
		merger_clear(&merger);
		if (result < 0 || !out[i].size)
			break;
		block = block_open_samples(block.type,
					   cursor_over(out[i].data + 8, out[i].size - 12));
		CHECK(i == 0 || block.type != BLOCK_CALLS || out[0].size == out[1].size);
	}
	buf_free(&out[0]);
	buf_free(&out[1]);
}

static void samples(const uint8_t *data, size_t size)
{
	struct buf file = as_blocks(data, size), out = { 0 };
	struct block_reader blocks;
	struct history history = { 0 };
	struct db_image image;
	struct commit commit;
	struct cursor in;
	int type;

	for (block_reader_open(&blocks, data, size); block_next(&blocks, &in);)
		continue;
	for (block_reader_open(&blocks, file.data, file.size); (type = block_next(&blocks, &in));) {
		history_add(&history, type, in);
		if (type == BLOCK_IMAGE)
			db_image_decode(&image, in);
		else if (block_open_samples(type, in).type)
			merge_twice(block_open_samples(type, in));
	}
	if (size && *data == BLOCK_COMMIT) {
		close(as_file(file.data, file.size));
		commit_read(AT_FDCWD, ".", &commit, &err);
		commit_free(&commit);
	}
	CHECK(history_finish(&history));
	history_plan(&history, &(struct coarseness){ 0, DB_WINDOW_REDUCED, 4, 0 });
	history_encode(&history, &out);
	history_free(&history);
	buf_free(&file);
	buf_free(&out);
}

static void settings(const uint8_t *data, size_t size)
{
	struct settings read = { .imported = size % 2 ? ~0U : 0 }, again = { 0 };
	char *text = strndup((const char *)data, size);
	struct buf stored = { 0 };
	struct when when;

	if (daemonrc_read(as_file(data, size), "input", &read, &err) == 0 && !read.imported) {
		daemonrc_format(&read, &stored);
		CHECK(daemonrc_read(as_file(stored.data, stored.size), "stored", &again, &err) ==
		      0);
	}
	when_parse(text, INT64_C(1800000000000), &when, &err);
	settings_free(&read);
	settings_free(&again);
	buf_free(&stored);
	free(text);
}

static void control(const uint8_t *data, size_t size)
{
	struct control_message message;
	struct live_reader live;
	int ends[2];

	CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
	send(ends[0], data, size, MSG_DONTWAIT);
	control_receive(ends[1], &message);
	close(ends[0]);
	close(ends[1]);
	for (bool more = live_open(&live, data, size); more;)
		more = live_next(&live);
	live_close(&live);
}

static void close_balanced(struct rig *rig)
{
	struct stats stats = store_totals(&rig->collector.store);

	CHECK_EQ(stats.n[STAT_TAKEN],
		 stats.n[STAT_RECORDED] + stats.n[STAT_FILTERED] + stats_lost(&stats));
	rig_close(rig);
}

/* The first half is sideband and the second samples. */
static void perf(const uint8_t *data, size_t size)
{
	struct perf_callers callers;
	size_t half = size / 16 * 8;
	struct rig rig;

	rig_open(&rig, size % 2 ? "all" : "none", NULL, 1 << 20);
	if (size & 2) {
		perf_callers_init(&callers, size & 4);
		rig.settings.callgraph = 16;
		CHECK(callgraph_init(&rig.collector.callgraph, &rig.settings));
		rig.stream.callers = &callers;
	}
	for (size_t i = 0; i < 2 && half <= rig.stream.rings[i].size; i++) {
		memcpy(rig.stream.rings[i].page + 1, data + i * half, half);
		rig.stream.rings[i].page->data_head = half;
	}
	perf_stream_drain(&rig.stream);
	close_balanced(&rig);
}

static int name_cookie(uint64_t cookie, char *path, size_t size)
{
	return cookie % 7 ? snprintf(path, size, "/rig/%u", (unsigned)cookie) : -ENOENT;
}

static void legacy(const uint8_t *data, size_t size)
{
	struct tree_setup setup = { .word_size = size % 2 ? 4 : 8, .event_of = { 0, -1 } };
	bool begun[RIG_CPUS];
	struct rig rig;
	struct words words = { .sink = collector_sink(&rig.collector),
			       .has_stacks = size & 2,
			       .setup = &setup,
			       .batch_begun = begun,
			       .cpu_limit = RIG_CPUS };

	rig_open(&rig, "all", NULL, 1 << 20);
	rig.settings.callgraph = size & 2 ? 16 : 0;
	CHECK(callgraph_init(&rig.collector.callgraph, &rig.settings));
	words.cookies = (struct cookies){ .sink = words.sink, .ask = name_cookie };
	words_decode(&words, data, size, 1);
	cookies_free(&words.cookies);
	close_balanced(&rig);
}

static void notes(const uint8_t *data, size_t size)
{
	struct elfid id;

	elfid_of_notes(data, size, size % 2, &id);
	elfid_of_memory(data, size, &id);
}

/* As an ELF file if it is one, and otherwise as bare code that starts with its index. */
static void unwind(const uint8_t *data, size_t size)
{
	static const struct arch *const arches[] = { &x86_64_arch, &i386_arch, &aarch64_arch,
						     &arm_arch,	   &mips_arch, &powerpc_arch,
						     &riscv_arch };
	struct line_rows rows = lineprog_run(cursor_over(data, size), size % 2, 0);
	uint8_t *copy = malloc(size + 1);
	struct code code;

	lineprog_find(&rows, size, true);
	free(rows.items);
	CHECK(copy);
	memcpy(copy, data, size);
	if (!code_open(&code, (struct rawelf){ .fd = -1, .data = copy, .size = size })) {
		code.segments[0] = (struct rawelf_part){ .kind = RAWELF_CODE,
							 .size = size,
							 .address = 0x1000 };
		code.segment_count = 1;
		code.arm_index = (struct rawelf_part){ .kind = RAWELF_ARM_INDEX,
						       .size = MIN(size / 8 * 8, 16),
						       .address = 0x1000 };
	}
	if (size % 2)
		compile_range(&code, arches[size % ARRAY_SIZE(arches)], code.table.base,
			      code.table.base + size);
	for (size_t i = 1; i < code.table.count; i++)
		CHECK(code.table.rows[i - 1].offset < code.table.rows[i].offset);
	for (uint64_t offset = 0, address; offset < size; offset += 2 + size / 32 * 2) {
		for (size_t i = 0;
		     i < ARRAY_SIZE(arches) && code_address_of(&code, offset, &address); i++) {
			struct rule rule = { 0 };

			arches[i]->find_rule(&code, address, (unsigned)size % RULE_QUESTIONS,
					     &rule);
			for (const struct step *s = rule.steps; s < rule.steps + rule.count; s++)
				CHECK(s->target < SLOT_COUNT &&
				      (s->base < SLOT_COUNT || s->base == SLOT_NONE));
		}
	}
	code_close(&code);
}

static void measure_name(void *total, uint64_t offset, char type, const char *name)
{
	*(uint64_t *)total += offset + (uint64_t)type + strlen(name);
}

static void symbols(const uint8_t *data, size_t size)
{
	struct buf file = as_blocks(data, size);
	struct symlist_entry entry;
	struct lines lines;
	uint64_t total = 0;

	lines_open(&lines, as_file(data, size));
	while (symlist_next(&lines, "input", &entry, &err) > 0)
		total += symlist_is_code(&entry) || symlist_is_noise(entry.name) ||
			 symlist_is_marker(entry.name);
	lines_close(&lines);
	symfile_read(cursor_over(file.data, file.size), measure_name, &total);
	symfile_read_around(cursor_over(file.data, file.size), (uint64_t[]){ 1, 1000, 1 << 20 }, 3,
			    measure_name, &total);
	buf_free(&file);
}

/* Go's table of functions, a zip and a jitdump. */
static void runtimes(const uint8_t *data, size_t size)
{
	const struct rawelf elf = { .fd = -1, .data = data, .size = size, .wide = size % 2 };
	struct gopclntab table = { .section.size = size };
	int fd = as_file(data, size);
	struct buf lines = { 0 };
	struct file_slice member;
	struct jitdump dump;
	struct go_function f;
	char text[32];

	gopclntab_open(&table, &elf);
	for (uint32_t i = 0; gopclntab_function(&table, &elf, i, &f); i++) {
		gopclntab_name(&table, &elf, &f, text, sizeof(text));
		gopclntab_file(&table, &elf, &f, f.end - 1, text, sizeof(text));
		CHECK(strlen(text) < sizeof(text));
		gopclntab_find(&table, &elf, f.start, &f);
	}
	if (zip_find_member(fd, size, size / 2, &member, &lines))
		CHECK(member.start <= size / 2 && member.start + member.size <= size);
	for (uint64_t at = jitdump_open(&dump, fd) ? dump.first_record : 0, next; at; at = next) {
		next = jitdump_read_record(&dump, at, size, &lines);
		CHECK(!next || (next > at && next <= size));
	}
	buf_free(&lines);
	close(fd);
}

/* A perf.data is refused, or makes a session that is whole and accounts for every sample. */
static void import(const uint8_t *data, size_t size)
{
	struct config config = { .session_dir = (char[]){ "imported" },
				 .settings.separate =
					 size % 2 ? SEPARATE_THREAD | SEPARATE_CPU : 0 };
	struct db_snapshot snapshot;
	const uint64_t *n = snapshot.totals.n;

	check_write_file("perf.data", data, size);
	if (import_run(&config, "perf.data", false, &err) < 0)
		return;
	CHECK(db_snapshot_open(&snapshot, "imported/" SESSION_CURRENT_PATH, true, &err) == 0);
	CHECK(!snapshot.damage.count && n[STAT_TAKEN]);
	CHECK(n[STAT_TAKEN] == n[STAT_RECORDED] + n[STAT_FILTERED] + stats_lost(&snapshot.totals));
	db_snapshot_close(&snapshot);
}

const struct fuzz_target fuzz_targets[] = {
	{ "samples", samples }, { "settings", settings }, { "control", control },
	{ "perf", perf },	{ "legacy", legacy },	  { "notes", notes },
	{ "unwind", unwind },	{ "symbols", symbols },	  { "runtimes", runtimes },
	{ "import", import },	{ NULL, NULL },
};
