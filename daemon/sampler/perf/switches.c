/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/perf/switches.h"

#include "daemon/sampler/waits/summed.h"
#include "daemon/sampler/waits/waits.h"
#include "libutil/os/clock.h"

#define MOST_PER_SECOND 3000
#define MOST_SUMMED_PER_SECOND 10000
#define LONGEST_BURST_NS (200 * NS_PER_MS) /* of that budget, which may be spent at once */
#define LEAST_REST_NS (NS_PER_SEC / 2)
#define MOST_REST_NS (16 * NS_PER_SEC)
#define KEY_FRAMES 6

/* PERF_RECORD_MISC_SWITCH_OUT_PREEMPT, which older headers lack. */
#define WAS_PREEMPTED (1 << 14)

static void spend(struct perf_switches *p, uint64_t time, uint64_t ns)
{
	p->paid_until = MAX(p->paid_until, time) + ns;
	p->is_overrun |= p->paid_until > time + LONGEST_BURST_NS;
}

/* With no stack the kernel's address would be the scheduler's, so that of user code serves. */
static void take_sample(struct perf_switches *p, struct sampler *s, struct perf_stream *stream,
			const struct perf_ring *ring, const struct perf_sample_record *record)
{
	struct perf_callers *reader = stream->callers ? stream->callers : &p->chains;
	const struct callers *callers =
		perf_callers_read(reader, ring->cpu, (const uint64_t *)(record + 1),
				  (record->header.size - sizeof(*record)) / 8);
	bool in_user_code = !stream->callers && reader->user_address;
	struct sample sample = { .time = record->time,
				 .tgid = record->tgid,
				 .tid = record->tid,
				 .cpu = ring->cpu,
				 .address = in_user_code ? reader->user_address : record->address,
				 .mode = in_user_code ? SAMPLE_USER : SAMPLE_KERNEL,
				 .callers = stream->callers ? callers : NULL };
	uint64_t key = 1;

	for (size_t i = 0; i < MIN(callers->kernel_count, KEY_FRAMES); i++)
		key = hash_mix(key + callers->kernel[i]);
	if (UNWINDER_IS_OPEN(reader->unwinder) && unwinder_notice(reader->unwinder))
		summed_note_site(s->waits, &sample, (uint32_t)key,
				 unwinder_notice(reader->unwinder));
	else
		waits_note_site(s->waits, &sample, (uint32_t)key);
	spend(p, record->time, NS_PER_SEC / MOST_PER_SECOND);
}

void perf_switches_take(struct perf_switches *p, struct sampler *s, struct perf_stream *stream,
			const struct perf_ring *ring, const struct perf_event_header *record)
{
	/* The others end with their thread and their time. */
	const uint32_t *tid = (const uint32_t *)(const void *)record + record->size / 4 - 3;

	if (record->type == PERF_RECORD_SAMPLE && record->size > sizeof(struct perf_sample_record))
		take_sample(p, s, stream, ring, (const void *)record);
	else if ((record->type == PERF_RECORD_SWITCH ||
		  record->type == PERF_RECORD_SWITCH_CPU_WIDE) &&
		 record->size >= 24)
		waits_note_switch(s->waits, *tid, ring->time,
				  !(record->misc & PERF_RECORD_MISC_SWITCH_OUT) ? THREAD_RUNNING
				  : record->misc & WAS_PREEMPTED		? THREAD_RUNNABLE
										: THREAD_SLEEPING);
	else if (record->type == PERF_RECORD_LOST)
		p->is_overrun = true;
	if (p->is_overrun)
		waits_set_exact(s->waits, false);
}

void perf_switches_announce(struct sampler *s, struct perf_rings *rings)
{
	bool is_on = rings->plan.has_switches && !rings->skips_switches;

	if (BPF_IS_BUILT && is_on && rings->plan.sums_waits)
		summed_begin(s->waits, rings->plan.callers.unwinder);
	waits_set_exact(s->waits, is_on);
}

void perf_switches_pace(struct perf_switches *p, struct sampler *s, struct perf_rings *rings)
{
	uint64_t now = rings->stream.now;

	if (BPF_IS_BUILT && rings->plan.sums_waits)
		spend(p, now,
		      unwinder_count_switches(rings->plan.callers.unwinder) *
			      (NS_PER_SEC / MOST_SUMMED_PER_SECOND));
	if (rings->skips_switches ? now < p->rests_until : !p->is_overrun)
		return;
	if (rings->skips_switches) {
		p->resumed_at = p->paid_until = now;
	} else {
		p->rest_ns = now - p->resumed_at < MOST_REST_NS / 4
				     ? MIN(4 * p->rest_ns, MOST_REST_NS)
				     : LEAST_REST_NS;
		p->rests_until = now + p->rest_ns;
	}
	p->is_overrun = false;
	rings->skips_switches = !rings->skips_switches;
	perf_rings_switch(rings, 0, rings->stream.ring_count, true);
	perf_switches_announce(s, rings);
}
