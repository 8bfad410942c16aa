/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/import/deliver.h"

#include "daemon/sampler/perf/sideband.h"

#define MISC_MMAP_BUILD_ID (1 << 14) /* which older kernel headers lack */
#define MAX_BUILD_ID 20
#define MAX_LOSS UINT32_MAX /* in one record; more is damage */

void deliverer_init(struct deliverer *d, struct collector *collector, struct recording *recording,
		    const struct recorded_run *run)
{
	const char *machine = recording->header.machine;

	d->collector = collector;
	d->recording = recording;
	d->run = run;
	d->files = (struct files){ .recording = recording, .binaries = &collector->binaries };
	d->kernel =
		(struct recorded_kernel){ .recording = recording, .kernel = &collector->kernel };
	d->stack.arch = *machine ? recorded_stack_arch(machine) : arch_native();
}

void deliverer_free(struct deliverer *d)
{
	files_free(&d->files);
	recorded_kernel_free(&d->kernel);
}

static enum sample_mode mode_of(const struct perf_record *record)
{
	unsigned mode = record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;

	return mode == PERF_RECORD_MISC_USER	 ? SAMPLE_USER
	       : mode == PERF_RECORD_MISC_KERNEL ? SAMPLE_KERNEL
						 : SAMPLE_ELSEWHERE;
}

static void take_sample(struct deliverer *d, const struct perf_record *record, uint64_t time)
{
	struct sink *sink = collector_sink(d->collector);
	struct sample sample = { .time = time, .count = 1, .mode = mode_of(record) };
	struct decoded_sample s;
	uint64_t period;
	size_t event;

	if (!decode_sample(&d->recording->header, record, &s)) {
		sink_lost(sink, STAT_LOST_MALFORMED, 1);
		return;
	}
	sample.address = s.address;
	sample.tgid = s.tgid;
	sample.tid = s.tid;
	sample.cpu = s.cpu;
	if (d->run->run.depth && (s.event->attr.sample_type & PERF_SAMPLE_CALLCHAIN))
		sample.callers = recorded_stack_read(&d->stack, &s, sample.mode == SAMPLE_KERNEL);
	while (decode_next_count(&d->recording->header, &s, &event, &period)) {
		sample.event = d->run->events[event].index;
		sample.value = d->run->events[event].has_values ? period : 0;
		if (sample.event < d->run->run.event_count)
			sink_sample(sink, &sample);
		else
			sink_lost(sink, STAT_FILTERED, 1);
	}
}

/*
 * A process that ran before perf did has no fork and no exec.  perf lists its threads and mappings
 * instead, and what it lists is all that will be known.
 */
static void hold_listed(struct deliverer *d, const struct sideband *r)
{
	struct thread *thread = tasks_hold(&d->collector->tasks, r->tgid, r->tid);

	if (thread && !thread->process->known_at) {
		thread->process->known_at = 1;
		thread->process->awaits_app = true;
	}
}

/* A record has either the numbers of the file's inode, or in their place its build-id. */
static struct elfid take_build_id(struct perf_record record, struct region *region)
{
	struct elfid id = { 0 };
	const uint8_t *field;

	cursor_take(&record.body.in, 4 * sizeof(uint64_t));
	field = cursor_take(&record.body.in, 4 + MAX_BUILD_ID);
	if (record.header.type != PERF_RECORD_MMAP2 || !(record.header.misc & MISC_MMAP_BUILD_ID) ||
	    !field)
		return id;
	id.size = MIN(*field, MAX_BUILD_ID);
	id.kind = id.size ? ELFID_BUILD_ID : ELFID_NONE;
	memcpy(id.bytes, field + 4, id.size);
	region->file = (struct file_ref){ .path = region->file.path };
	return id;
}

static bool take_mapping(struct deliverer *d, struct perf_record *record, struct sideband *r)
{
	struct elfid id = take_build_id(*record, &r->region);

	if (!r->region.file.path || (record->header.misc & PERF_RECORD_MISC_MMAP_DATA) ||
	    mode_of(record) == SAMPLE_ELSEWHERE)
		return true;
	if (mode_of(record) == SAMPLE_KERNEL) {
		/* Here the offset is an address, which need not be that of a page. */
		cursor_take(&record->body.in, 3 * sizeof(uint64_t));
		r->region.offset = fields_u64(&record->body);
		return recorded_kernel_map(&d->kernel, &r->region, &id);
	}
	if (!files_identify(&d->files, &r->region, &id))
		return false;
	hold_listed(d, r);
	sink_sideband(collector_sink(d->collector), r);
	return true;
}

static bool take_sideband(struct deliverer *d, struct perf_record *record, uint64_t time,
			  uint64_t now)
{
	struct sideband r = { .time = time ? time : now };
	bool is_listed = !time && d->recording->last_ns;

	if (perf_sideband_read(&record->header, record->body.in, record->body.big_endian, true,
			       &r) <= 0)
		return true;
	if (r.type == SIDEBAND_MMAP)
		return take_mapping(d, record, &r);
	/* perf lists a process as a fork, though it need not have its parent's mappings. */
	if (r.type == SIDEBAND_FORK && is_listed)
		return true;
	if (r.type == SIDEBAND_COMM)
		hold_listed(d, &r);
	/* Before Linux 3.16 an exec shows only as a new name. */
	if (r.type == SIDEBAND_COMM && r.tgid == r.tid &&
	    !d->recording->header.events->attr.comm_exec) {
		struct process *process = tasks_find_process(&d->collector->tasks, r.tgid);

		if (process)
			process->awaits_app = true;
	}
	sink_sideband(collector_sink(d->collector), &r);
	return true;
}

bool deliverer_take(struct deliverer *d, struct perf_record *record, uint64_t time, uint64_t now)
{
	struct sink *sink = collector_sink(d->collector);
	uint64_t lost;

	switch (record->header.type) {
	case PERF_RECORD_SAMPLE:
		take_sample(d, record, time ? time : now);
		return true;
	case PERF_RECORD_LOST:
		fields_u64(&record->body); /* the event's id */
		lost = fields_u64(&record->body) & MAX_LOSS;
		d->overflowed += lost;
		sink_lost(sink, STAT_LOST_OVERFLOW, lost);
		return true;
	case PERF_RECORD_LOST_SAMPLES:
		lost = fields_u64(&record->body) & MAX_LOSS;
		if (time)
			sink_lost(sink, STAT_LOST_DRIVER, lost);
		else
			d->lost_in_all += lost;
		return true;
	case PERF_RECORD_THROTTLE:
		sink_count(sink, STAT_THROTTLES, 1);
		return true;
	default:
		return take_sideband(d, record, time, now);
	}
}

void deliverer_finish(struct deliverer *d, const struct session *session)
{
	if (d->lost_in_all > d->overflowed)
		sink_lost(collector_sink(d->collector), STAT_LOST_OVERFLOW,
			  d->lost_in_all - d->overflowed);
	recorded_kernel_keep(&d->kernel, session);
	files_keep(&d->files, d->run->run.depth && d->run->has_stack_copies);
}
