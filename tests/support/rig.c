/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "tests/support/rig.h"

#include "libdb/session/reader.h"
#include "libutil/os/clock.h"
#include "tests/support/check.h"

#define RING_SIZE (64 << 10)

void rig_open(struct rig *rig, const char *separate, const char *filter, size_t memory)
{
	struct errmsg err;

	*rig = (struct rig){ .run = { .sampler = "test", .event_count = 1 }, .time = clock_ns() };
	CHECK(eventspec_parse(DB_EVENT_TIMER, &rig->run.events[0].spec, &err) == 0);
	CHECK(settings_set(&rig->settings, SETTING_SEPARATE, separate, &err) == 0);
	CHECK(settings_set(&rig->settings, SETTING_IMAGE, filter ? filter : "", &err) == 0);
	CHECK(session_open(&rig->session, ".", false, &err) == 0);
	collector_init(&rig->collector,
		       (struct store_clock){ clock_wall_ms, clock_uptime_ms, clock_ns });
	CHECK(collector_configure(&rig->collector, &rig->settings, false, &err) == 0);
	CHECK(store_open(&rig->collector.store, &rig->session, &rig->run,
			 (struct store_limits){ memory, 8 }, &err) == 0);
	rig->stream.timed_sideband = rig->stream.exec_flag = rig->stream.monotonic = true;
	rig_set_cpus(rig, RIG_CPUS);
}

static void free_rings(struct rig *rig)
{
	for (size_t i = 0; i < rig->stream.ring_count; i++)
		free(rig->stream.rings[i].page);
	perf_stream_free(&rig->stream);
}

void rig_set_cpus(struct rig *rig, unsigned cpus)
{
	free_rings(rig);
	CHECK(perf_stream_init(&rig->stream, collector_sink(&rig->collector), (size_t)2 * cpus));
	for (uint32_t i = 0; i < 2 * cpus; i++) {
		struct perf_event_mmap_page *page = calloc(1, sizeof(*page) + RING_SIZE);

		CHECK(page);
		rig->stream.rings[i] =
			(struct perf_ring){ .page = page,
					    .data = (uint8_t *)(page + 1),
					    .size = RING_SIZE,
					    .cpu = i / 2,
					    .event = i % 2 ? 0 : PERF_STREAM_SIDEBAND };
	}
}

void rig_want_stacks(struct rig *rig)
{
	rig->settings.callgraph = RIG_MAX_DEPTH;
	CHECK(callgraph_init(&rig->collector.callgraph, &rig->settings));
	rig->callers = (struct perf_callers){ .max_chain = RIG_MAX_DEPTH };
	rig->stream.callers = &rig->callers;
}

void rig_close(struct rig *rig)
{
	free_rings(rig);
	collector_free(&rig->collector);
	session_close(&rig->session);
	settings_free(&rig->settings);
}

static void put_word(struct perf_ring *ring, const void *word)
{
	memcpy((uint8_t *)(ring->page + 1) + ring->page->data_head % RING_SIZE, word, 8);
	ring->page->data_head += 8;
}

static void make_room(struct rig *rig, const struct perf_ring *ring)
{
	if (ring->page->data_head - ring->page->data_tail > RING_SIZE / 2)
		perf_stream_drain(&rig->stream);
}

/* The body is padded to whole words, and followed by the ids and the time. */
static void put_record(struct rig *rig, unsigned ring_index, uint32_t type, uint16_t misc,
		       const void *body, size_t size, uint32_t tgid, uint32_t tid)
{
	struct perf_ring *ring = &rig->stream.rings[ring_index];
	struct perf_event_header header = { type, misc, (uint16_t)(24 + (size + 7) / 8 * 8) };
	const uint32_t ids[2] = { tgid, tid };

	make_room(rig, ring);
	put_word(ring, &header);
	for (size_t at = 0; at < size; at += 8) {
		uint64_t word = 0;

		memcpy(&word, (const uint8_t *)body + at, MIN(size - at, 8));
		put_word(ring, &word);
	}
	rig->time++;
	put_word(ring, ids);
	put_word(ring, &rig->time);
}

void rig_sample(struct rig *rig, unsigned cpu, uint32_t tgid, uint32_t tid, uint64_t address,
		bool kernel)
{
	put_record(rig, 2 * cpu + 1, PERF_RECORD_SAMPLE,
		   kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER, &address, 8, tgid,
		   tid);
}

void rig_stack(struct rig *rig, unsigned cpu, uint32_t tgid, uint32_t tid, const uint64_t *frames,
	       size_t depth)
{
	struct perf_ring *ring = &rig->stream.rings[2 * cpu + 1];
	const struct perf_event_header header = { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
						  (uint16_t)(8 * (6 + depth)) };
	const uint32_t ids[2] = { tgid, tid };
	const uint64_t chain_size = 1 + depth, side = (uint64_t)PERF_CONTEXT_USER;
	const void *words[] = { &header, frames, ids, &rig->time, &chain_size, &side };

	make_room(rig, ring);
	rig->time++;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		put_word(ring, words[i]);
	for (size_t i = 0; i < depth; i++)
		put_word(ring, &frames[i]);
}

void rig_fork(struct rig *rig, unsigned cpu, uint32_t parent, uint32_t tgid, uint32_t tid)
{
	const uint32_t body[6] = { tgid, parent, tid, parent };

	put_record(rig, 2 * cpu, PERF_RECORD_FORK, 0, body, sizeof(body), parent, parent);
}

void rig_exit(struct rig *rig, unsigned cpu, uint32_t tgid, uint32_t tid)
{
	const uint32_t body[6] = { tgid, 1, tid, 1 };

	put_record(rig, 2 * cpu, PERF_RECORD_EXIT, 0, body, sizeof(body), tgid, tid);
}

void rig_exec(struct rig *rig, unsigned cpu, uint32_t tgid)
{
	const struct {
		uint32_t tgid, tid;
		char comm[8];
	} body = { tgid, tgid, "program" };

	put_record(rig, 2 * cpu, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, &body, sizeof(body),
		   tgid, tgid);
}

void rig_map(struct rig *rig, unsigned cpu, uint32_t tgid, uint64_t start, uint64_t size,
	     const char *path)
{
	struct {
		uint32_t tgid, tid;
		uint64_t start, size, offset, file[4];
		char path[256];
	} body = { .tgid = tgid, .tid = tgid, .start = start, .size = size };

	snprintf(body.path, sizeof(body.path), "%s", path);
	put_record(rig, 2 * cpu, PERF_RECORD_MMAP2, 0, &body, 64 + strlen(body.path) + 1, tgid,
		   tgid);
}

void rig_lost(struct rig *rig, unsigned cpu, bool sideband, uint64_t count)
{
	const uint64_t body[2] = { 0, count };

	put_record(rig, 2 * cpu + !sideband, PERF_RECORD_LOST, 0, body, sizeof(body), 0, 0);
}

void rig_short_process(struct rig *rig, uint32_t pid, const char *program, unsigned samples)
{
	uint64_t base = 0x550000000000 + (hash_mix(pid) & 0xfffff000);
	unsigned cpu = pid % RIG_CPUS;

	rig_fork(rig, (cpu + 1) % RIG_CPUS, 1, pid, pid);
	rig_exec(rig, cpu, pid);
	rig_map(rig, cpu, pid, base, 0x10000, program);
	rig_map(rig, cpu, pid, base + 0x10000, 0x10000, "/rig/libc.so");
	for (unsigned i = 0; i < samples; i++)
		rig_sample(rig, cpu, pid, pid,
			   (i % 3 == 2 ? 0xffffffff81000000 : base + (uint64_t)(i % 3) * 0x10000) +
				   check_random(512) * 4,
			   i % 3 == 2);
	rig_exit(rig, cpu, pid, pid);
}

void rig_dump(struct rig *rig)
{
	struct errmsg err = { "" };

	perf_stream_drain(&rig->stream);
	store_flush(&rig->collector.store, (struct db_pause){ 0 }, &err);
	CHECK_STR(err.text, "");
}

void rig_reset(struct rig *rig)
{
	struct errmsg err;

	perf_stream_drain(&rig->stream);
	CHECK(session_reset(&rig->session, &err) == 0 &&
	      store_reopen(&rig->collector.store, true, &err) == 0);
}

static int add_counts(void *total, int type, struct cursor payload)
{
	struct db_counts counts = { .block = block_open_samples(type, payload) };

	while (counts.block.type == BLOCK_COUNTS && db_counts_next_group(&counts))
		while (db_counts_next_row(&counts))
			*(uint64_t *)total += counts.count;
	return db_counts_end(&counts);
}

uint64_t rig_read(struct db_snapshot *snapshot, const char *folder, const char *image)
{
	struct errmsg err;
	uint64_t total = 0;

	CHECK(db_snapshot_open(snapshot, folder, true, &err) == 0);
	for (size_t i = 0; i < snapshot->file_count; i++)
		if (!image || strcmp(image, snapshot->files[i].image.name) == 0)
			CHECK(db_snapshot_scan(snapshot, &snapshot->files[i], add_counts, &total,
					       &err) == 0);
	return total;
}

uint64_t rig_stored_in(const char *folder, const char *image)
{
	struct db_snapshot snapshot;
	uint64_t total = rig_read(&snapshot, folder, image);

	CHECK_EQ(snapshot.damage.count, 0);
	if (!image)
		CHECK_EQ(total, snapshot.totals.n[STAT_RECORDED]);
	db_snapshot_close(&snapshot);
	return total;
}

uint64_t rig_stored(const char *image)
{
	return rig_stored_in("samples/current", image);
}
