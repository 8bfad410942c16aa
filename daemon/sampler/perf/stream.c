/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/perf/stream.h"

#include "daemon/sampler/perf/sideband.h"
#include "libutil/os/clock.h"

/* With less room than this, a ring of sideband may be dropping records. */
#define LARGEST_SIDEBAND (PATH_MAX + 128)
#define USUAL_STACK 1536

/* The rings with something to read, earliest first. */
struct heap {
	struct perf_ring **items;
	size_t count;
};

bool perf_stream_init(struct perf_stream *stream, struct sink *sink, size_t ring_count)
{
	stream->sink = sink;
	stream->rings = calloc(ring_count, sizeof(*stream->rings));
	stream->heaps = calloc(2 * ring_count, sizeof(struct perf_ring *));
	stream->ring_count = stream->rings ? ring_count : 0;
	stream->record = malloc(UINT16_MAX);
	return stream->rings && stream->heaps && stream->record;
}

void perf_stream_free(struct perf_stream *stream)
{
	free(stream->rings);
	free(stream->heaps);
	free(stream->record);
	stream->record = NULL;
	stream->rings = NULL;
	stream->heaps = NULL;
	stream->ring_count = 0;
}

/* A 32-bit CPU cannot read or write the 64-bit positions at once, but their low halves suffice. */
static uint32_t *low_half(void *position)
{
	return (uint32_t *)position + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
}

static uint32_t read_head(const struct perf_ring *ring)
{
	return *(volatile uint32_t *)low_half(&ring->page->data_head);
}

static void look_at_head(struct perf_ring *ring)
{
	uint32_t head = read_head(ring);

	__sync_synchronize();
	ring->head = ring->tail + (uint32_t)(head - (uint32_t)ring->tail);
}

/* No record takes half of a ring, so one that is not crowded has dropped none. */
static bool is_crowded(const struct perf_ring *ring)
{
	return read_head(ring) - *low_half(&ring->page->data_tail) > ring->size / 2;
}

static void give_back(struct perf_ring *ring)
{
	ring->was_crowded |= is_crowded(ring);
	__sync_synchronize();
	*(volatile __u64 *)&ring->page->data_tail = ring->tail;
}

/* Records are aligned to 8 bytes, so no word of one wraps. */
static inline const void *word_at(const struct perf_ring *ring, uint64_t position)
{
	return ring->data + (position & (ring->size - 1));
}

/* The size of the record there, or 0 if that makes no sense. */
static inline uint32_t size_at(const struct perf_ring *ring, uint64_t position)
{
	uint32_t size = ((const struct perf_event_header *)word_at(ring, position))->size;

	return size % 8 == 0 && size <= ring->head - position ? size : 0;
}

/* Any record but a sample ends with its time, if it has one. */
static inline uint64_t time_at(const struct perf_stream *stream, const struct perf_ring *ring,
			       uint64_t position, uint32_t size)
{
	if (likely(((const struct perf_event_header *)word_at(ring, position))->type ==
		   PERF_RECORD_SAMPLE))
		size = MIN(size, sizeof(struct perf_sample_record));
	else if (!stream->timed_sideband)
		return 0;
	return size > 8 ? *(const uint64_t *)word_at(ring, position + size - 8) : 0;
}

/* Without stacks every record ends with its time, and the last is nearly always the latest. */
static uint64_t latest_time(const struct perf_stream *stream, const struct perf_ring *ring,
			    bool guess)
{
	uint64_t latest = 0;
	uint32_t size;

	if (guess)
		return ring->head - ring->tail >= 8
			       ? *(const uint64_t *)word_at(ring, (ring->head - 8) & ~UINT64_C(7))
			       : 0;
	for (uint64_t at = ring->tail; at < ring->head && (size = size_at(ring, at)); at += size)
		latest = MAX(latest, time_at(stream, ring, at, size));
	return latest;
}

void perf_stream_invalidate(struct perf_stream *stream)
{
	struct sideband record = { .type = SIDEBAND_LOST, .time = clock_ns() };

	sink_count(stream->sink, STAT_RESYNCS, 1);
	sink_sideband(stream->sink, &record);
	if (stream->on_sideband)
		stream->on_sideband(stream->context, &record);
}

/* Finds the time of the next record.  Returns its size, or 0 if there is none. */
static inline uint32_t peek(struct perf_stream *stream, struct perf_ring *ring)
{
	uint32_t size;

	if (ring->tail == ring->head)
		return 0;
	size = size_at(ring, ring->tail);
	if (likely(size)) {
		ring->time = time_at(stream, ring, ring->tail, size);
		return size;
	}
	if (ring->event == PERF_STREAM_SIDEBAND)
		perf_stream_invalidate(stream);
	else
		sink_lost(stream->sink, STAT_LOST_MALFORMED,
			  MAX((ring->head - ring->tail) / sizeof(struct perf_sample_record), 1));
	ring->tail = ring->head;
	return 0;
}

/* The record at the tail, in one piece. */
static inline const struct perf_event_header *take(struct perf_stream *stream,
						   struct perf_ring *ring, uint32_t size)
{
	uint32_t at = (uint32_t)ring->tail & (ring->size - 1), first = ring->size - at;

	ring->tail += size;
	if (likely(size <= first))
		return word_at(ring, at);
	memcpy(stream->record, ring->data + at, first);
	memcpy((uint8_t *)stream->record + first, ring->data, size - first);
	return stream->record;
}

static void enter_lost(struct perf_stream *stream, const struct perf_ring *ring, enum stat_id cause,
		       uint64_t *entered, uint64_t total)
{
	if (total <= *entered)
		return;
	sink_lost(stream->sink, cause, total - *entered);
	if (ring->event == 0)
		sink_count(stream->sink, STAT_PACED, total - *entered);
	*entered = total;
}

/* Some kernels also count as lost what never came to the ring, and a larger one would not help. */
void perf_stream_note_lost(struct perf_stream *stream, struct perf_ring *ring, uint64_t total)
{
	if (ring->was_crowded || is_crowded(ring))
		enter_lost(stream, ring, STAT_LOST_OVERFLOW, &ring->overflowed,
			   total - MIN(total, ring->undelivered));
	else
		enter_lost(stream, ring, STAT_LOST_DRIVER, &ring->undelivered,
			   total - MIN(total, ring->overflowed));
	ring->was_crowded = false;
}

static NOINLINE void take_notice(struct perf_stream *stream, struct perf_ring *ring,
				 const struct perf_event_header *header)
{
	const uint64_t *fields = (const uint64_t *)(const void *)(header + 1);

	if (header->type == PERF_RECORD_LOST && header->size >= 24) {
		ring->lost_in_records += fields[1];
		enter_lost(stream, ring, STAT_LOST_OVERFLOW, &ring->overflowed,
			   ring->lost_in_records);
	} else if (header->type == PERF_RECORD_LOST_SAMPLES && header->size >= 16) {
		sink_lost(stream->sink, STAT_LOST_DRIVER, fields[0]);
	} else if (header->type == PERF_RECORD_THROTTLE) {
		sink_count(stream->sink, STAT_THROTTLES, 1);
	} else if (header->type == PERF_RECORD_SAMPLE) {
		sink_lost(stream->sink, STAT_LOST_MALFORMED, 1);
	}
}

/* Records with stacks lie far apart, in memory that another CPU wrote; and most are of one size. */
static void prefetch_next(const struct perf_ring *ring, uint32_t size)
{
	for (uint32_t at = 64; at < MIN(size, USUAL_STACK); at += 64)
		__builtin_prefetch(word_at(ring, ring->tail + at));
	__builtin_prefetch(word_at(ring, ring->tail + size - 8));
}

/* Takes the samples at the tail that are of the same thread and mode.  Returns how many. */
static inline size_t take_alike(struct perf_ring *ring, const struct perf_sample_record *like,
				uint64_t until)
{
	uint32_t at = (uint32_t)ring->tail & (ring->size - 1);
	const struct perf_sample_record *first = like + 1, *next = first, model = *like;
	const struct perf_sample_record *end =
		first + MIN(ring->head - ring->tail, ring->size - at) / sizeof(*first);

	if (first != word_at(ring, at))
		return 0;
	while (next < end && memcmp(&next->tgid, &model.tgid, 8) == 0 &&
	       memcmp(&next->header, &model.header, 8) == 0 && next->time <= until)
		next++;
	ring->tail += (size_t)(next - first) * sizeof(*first);
	return (size_t)(next - first);
}

/* Delivers a ring's samples up to a time.  True if it has later ones. */
static NOINLINE bool take_samples(struct perf_stream *stream, struct perf_ring *ring,
				  uint64_t until)
{
	struct sample sample = { .cpu = ring->cpu, .event = ring->event, .count = 1 };
	bool is_one_by_one = stream->callers || stream->on_sample;
	uint32_t size;

	while ((size = peek(stream, ring)) && ring->time <= until) {
		const struct perf_sample_record *record = (const void *)take(stream, ring, size);
		unsigned mode = record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;

		if (unlikely(record->header.type != PERF_RECORD_SAMPLE || size < sizeof(*record) ||
			     (size > sizeof(*record) && !stream->callers))) {
			take_notice(stream, ring, &record->header);
			continue;
		}
		sample.time = stream->monotonic ? record->time : stream->now;
		sample.tgid = record->tgid;
		sample.tid = record->tid;
		sample.mode = mode == PERF_RECORD_MISC_USER	? SAMPLE_USER
			      : mode == PERF_RECORD_MISC_KERNEL ? SAMPLE_KERNEL
								: SAMPLE_ELSEWHERE;
		if (stream->descendants &&
		    !perf_descendants_has(stream->descendants, stream->sink, &sample))
			continue;
		if (unlikely(stream->callers)) {
			prefetch_next(ring, size);
			sample.callers = perf_callers_read(stream->callers, ring->cpu,
							   (const uint64_t *)(record + 1),
							   (size - sizeof(*record)) / 8);
		}
		sink_samples(stream->sink, &sample, &record->address,
			     stream->monotonic ? &record->time : NULL, sizeof(*record),
			     1 + (is_one_by_one ? 0 : take_alike(ring, record, until)));
		if (unlikely(stream->on_sample) && !ring->event)
			stream->on_sample(stream->context, &sample);
	}
	return size;
}

/*
 * Delivers one sideband record.  True if the ring has more.  The kernel reports a loss only when it
 * is over, too late for the samples in between, so a full ring is taken as the start of one.
 */
static bool take_sideband(struct perf_stream *stream, struct perf_ring *ring)
{
	const struct perf_event_header *header = take(stream, ring, size_at(ring, ring->tail));

	struct sideband record = { .time = stream->monotonic ? ring->time : stream->now };
	int decoded = perf_sideband_decode(header, stream->exec_flag, &record);

	if (decoded < 0 || (header->type == PERF_RECORD_LOST && !ring->was_full))
		perf_stream_invalidate(stream);
	if (decoded > 0)
		sink_sideband(stream->sink, &record);
	if (decoded > 0 && stream->on_sideband)
		stream->on_sideband(stream->context, &record);
	ring->was_full = ring->tail == ring->head &&
			 ring->tail - ring->page->data_tail + LARGEST_SIDEBAND > ring->size;
	if (ring->was_full) {
		give_back(ring);
		perf_stream_invalidate(stream);
	}
	return peek(stream, ring);
}

static bool take_switch(struct perf_stream *stream, struct perf_ring *ring)
{
	stream->on_switch(stream->context, ring, take(stream, ring, size_at(ring, ring->tail)));
	return peek(stream, ring);
}

static void sift_down(struct heap *heap, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
		struct perf_ring *ring = heap->items[at];

		if (child + 1 < heap->count &&
		    heap->items[child + 1]->time < heap->items[child]->time)
			child++;
		if (ring->time <= heap->items[child]->time)
			break;
		heap->items[at] = heap->items[child];
		heap->items[child] = ring;
	}
}

/* Puts the first ring back in its place, or drops it if it has no more. */
static void reheap(struct heap *heap, bool has_more)
{
	if (!has_more)
		heap->items[0] = heap->items[--heap->count];
	sift_down(heap, 0);
}

static void merge(struct perf_stream *stream, struct heap *samples, struct heap *sideband,
		  uint64_t horizon)
{
	for (;;) {
		bool sideband_due = sideband->count && sideband->items[0]->time <= horizon;
		uint64_t until = sideband_due ? sideband->items[0]->time : horizon;

		/*
		 * Samples need no order among themselves.  At equal times the sideband goes first.
		 */
		while (samples->count && (until || !sideband_due) &&
		       samples->items[0]->time <= until - sideband_due)
			reheap(samples,
			       take_samples(stream, samples->items[0], until - sideband_due));
		if (!sideband_due)
			return;
		reheap(sideband, (sideband->items[0]->event == PERF_STREAM_SWITCHES
					  ? take_switch
					  : take_sideband)(stream, sideband->items[0]));
	}
}

/* False if some of what was there at first has been left. */
static bool drain(struct perf_stream *stream, bool guess)
{
	struct heap samples = { stream->heaps, 0 },
		    sideband = { stream->heaps + stream->ring_count, 0 };
	struct perf_ring *end = stream->rings + stream->ring_count;
	uint64_t horizon = 0;
	bool complete = true;

	for (struct perf_ring *ring = stream->rings; ring < end; ring++) {
		if (ring->page) {
			uint64_t latest;

			look_at_head(ring);
			ring->due = ring->head;
			latest = latest_time(stream, ring, guess);
			horizon = MAX(horizon, latest);
		}
	}
	for (struct perf_ring *ring = stream->rings; ring < end; ring++) {
		struct heap *heap = ring->event >= PERF_STREAM_SWITCHES ? &sideband : &samples;

		if (ring->page)
			look_at_head(ring);
		if (ring->page && peek(stream, ring))
			heap->items[heap->count++] = ring;
	}
	for (size_t i = stream->ring_count; i--;) {
		sift_down(&samples, i);
		sift_down(&sideband, i);
	}
	stream->now = clock_ns();
	merge(stream, &samples, &sideband, horizon);
	for (struct perf_ring *ring = stream->rings; ring < end; ring++) {
		if (ring->page)
			give_back(ring);
		complete &= ring->tail >= ring->due;
	}
	return complete;
}

void perf_stream_drain(struct perf_stream *stream)
{
	if (stream->callers || stream->on_switch || !stream->timed_sideband || !drain(stream, true))
		drain(stream, false);
}
