/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads perf ring buffers into the collector, in order of time.
 *
 * Each CPU has one ring for each event and one for the sideband.  So a loss is known to be
 * of samples or of sideband, and samples cannot crowd the sideband out.
 *
 * A sample must be attributed after the sideband that came before it and before the sideband that
 * came after, whichever CPUs they are from.  A drain first finds the latest time T in any ring, and
 * then looks at the rings again.  Whatever caused a record of time T or earlier was written before
 * T, so the second look has it, and all up to T can be merged with no queue and no guess at a
 * delay.
 */
#ifndef TALLY_DAEMON_SAMPLER_PERF_STREAM_H
#define TALLY_DAEMON_SAMPLER_PERF_STREAM_H

#include <linux/perf_event.h>

#include "daemon/sampler/perf/callers.h"
#include "daemon/sampler/perf/descendants.h"

#define PERF_STREAM_SAMPLE_TYPE (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
#define PERF_STREAM_SIDEBAND UINT32_MAX
#define PERF_STREAM_SWITCHES (UINT32_MAX - 1) /* which are kept in order as sideband is */

struct perf_sample_record {
	struct perf_event_header header;
	uint64_t address;
	uint32_t tgid, tid;
	uint64_t time;
};

struct perf_ring {
	struct perf_event_mmap_page *page; /* NULL while its CPU is offline */
	const uint8_t *data;
	uint32_t size; /* a power of two */
	uint32_t cpu;
	uint32_t event; /* or one of those two */

	uint64_t tail, head;
	uint64_t due;  /* the head when the drain began */
	uint64_t time; /* of the record at the tail */
	uint64_t lost_in_records;
	uint64_t overflowed, undelivered; /* the losses that are in the statistics */
	bool was_crowded;		  /* since the kernel's total of losses was last read */
	bool was_full;			  /* so that the report of its loss is expected */
};

struct perf_stream {
	struct sink *sink;
	struct perf_ring *rings;
	size_t ring_count;
	bool timed_sideband, exec_flag, monotonic; /* see struct perf_features */

	struct perf_callers *callers; /* NULL unless samples come with stacks */
	struct perf_descendants
		*descendants; /* NULL unless most samples are of untracked processes */
	void (*on_sideband)(void *context, const struct sideband *record); /* may be NULL */
	void (*on_sample)(void *context,
			  const struct sample *sample); /* likewise; of the first event */
	void (*on_switch)(void *context, const struct perf_ring *ring,
			  const struct perf_event_header *record); /* NULL without such rings */
	void *context;
	struct perf_ring **heaps;
	uint64_t now;
	struct perf_event_header *record; /* a copy of one that wraps */
};

/* Gives the stream this many rings, all without memory.  False if memory runs out. */
bool perf_stream_init(struct perf_stream *stream, struct sink *sink, size_t ring_count);
void perf_stream_free(struct perf_stream *stream);

/* Delivers at least all that was in the rings at the call. */
void perf_stream_drain(struct perf_stream *stream);

/* Sideband up to now may be missing, so mappings have to be read again. */
void perf_stream_invalidate(struct perf_stream *stream);

/* Enters what is new in the total of samples that a ring has lost. */
void perf_stream_note_lost(struct perf_stream *stream, struct perf_ring *ring, uint64_t total);

#endif
