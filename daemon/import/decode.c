/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/import/decode.h"

#define TIME_LIMIT (UINT64_C(1) << 62)

/* Older kernel headers lack these. */
#define FORMAT_LOST (1U << 4)
#define BRANCH_HW_INDEX (1U << 17)
#define BRANCH_COUNTERS (1U << 19)

static unsigned count_of(uint64_t type, uint64_t fields)
{
	return (unsigned)__builtin_popcountll(type & fields);
}

static struct fields take_words(struct fields *f, uint64_t count, size_t words_each)
{
	return fields_take(f, count <= f->in.left ? count * words_each * 8 : UINT64_MAX);
}

static uint64_t word_at(struct fields f, size_t index)
{
	take_words(&f, index, 1);
	return fields_u64(&f);
}

/* Records other than samples end with some of a sample's fields.  The last word is number 1. */
static uint64_t word_from_end(struct fields f, size_t number)
{
	cursor_take(&f.in, f.in.left - MIN(f.in.left, number * 8));
	return f.in.left == number * 8 ? fields_u64(&f) : 0;
}

/* perf sees to it that all events have their id in the same place.  Its own records have 0. */
static const struct header_event *event_of(const struct header *h, const struct perf_record *r)
{
	uint64_t type = h->event_count ? h->events->attr.sample_type : 0, id;
	const struct header_counter *counter;
	bool is_outermost = type & PERF_SAMPLE_IDENTIFIER;

	if (h->event_count < 2 || !(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return h->events;
	if (r->header.type == PERF_RECORD_SAMPLE)
		id = word_at(r->body,
			     is_outermost
				     ? 0
				     : count_of(type, PERF_SAMPLE_IP | PERF_SAMPLE_TID |
							      PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR));
	else
		id = word_from_end(
			r->body,
			is_outermost ? 1
				     : 1 + count_of(type, PERF_SAMPLE_CPU | PERF_SAMPLE_STREAM_ID));
	counter = header_counter(h, id);
	return counter ? &h->events[counter->event] : id ? NULL : h->events;
}

uint64_t decode_time(const struct header *h, const struct perf_record *r)
{
	const uint64_t before = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
	const uint64_t after =
		PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
	const struct header_event *event = r->header.type < RECORD_ATTR ? event_of(h, r) : NULL;
	uint64_t type = event ? event->attr.sample_type : 0, time = 0;

	if (!(type & PERF_SAMPLE_TIME))
		return 0;
	if (r->header.type == PERF_RECORD_SAMPLE)
		time = word_at(r->body, count_of(type, before));
	else if (event->attr.sample_id_all)
		time = word_from_end(r->body, 1 + count_of(type, after));
	return time < TIME_LIMIT ? time : 0;
}

static unsigned count_of_times(uint64_t format)
{
	return count_of(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
}

static struct fields take_readings(struct fields *f, uint64_t format)
{
	size_t words_each = 1 + count_of(format, PERF_FORMAT_ID | FORMAT_LOST);
	uint64_t count;

	if (!(format & PERF_FORMAT_GROUP))
		return take_words(f, 1, words_each + count_of_times(format));
	count = fields_u64(f);
	take_words(f, count_of_times(format), 1);
	return take_words(f, count, words_each);
}

static void skip_branches(struct fields *f, uint64_t branch_type)
{
	uint64_t count = fields_u64(f);

	take_words(f, count_of(branch_type, BRANCH_HW_INDEX), 1);
	take_words(f, count, 3 + count_of(branch_type, BRANCH_COUNTERS));
}

/* The room for the copy, the copy, and how much of it was filled. */
static struct fields take_memory(struct fields *f)
{
	uint64_t room = fields_u64(f), filled;
	struct fields memory = take_words(f, room / 8, 1);

	filled = room ? fields_u64(f) : 0;
	memory.in.left = (size_t)MIN(memory.in.left, filled);
	return memory;
}

static void take_lists(struct fields *f, struct decoded_sample *out)
{
	const struct perf_event_attr *attr = &out->event->attr;
	uint64_t type = attr->sample_type;

	if (type & PERF_SAMPLE_READ)
		out->readings = take_readings(f, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		out->chain = take_words(f, fields_u64(f), 1);
	if (type & PERF_SAMPLE_RAW)
		cursor_take(&f->in, fields_u32(f));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(f, attr->branch_sample_type);
	if ((type & PERF_SAMPLE_REGS_USER) && (out->abi = fields_u64(f)))
		out->registers = take_words(f, count_of(attr->sample_regs_user, UINT64_MAX), 1);
	if (type & PERF_SAMPLE_STACK_USER)
		out->memory = take_memory(f);
}

bool decode_sample(const struct header *h, const struct perf_record *record,
		   struct decoded_sample *out)
{
	struct fields f = record->body;
	uint64_t type;

	*out = (struct decoded_sample){ .event = event_of(h, record),
					.time = decode_time(h, record) };
	if (!out->event)
		return false;
	type = out->event->attr.sample_type;
	take_words(&f, count_of(type, PERF_SAMPLE_IDENTIFIER), 1);
	out->address = type & PERF_SAMPLE_IP ? fields_u64(&f) : 0;
	out->tgid = type & PERF_SAMPLE_TID ? fields_u32(&f) : UINT32_MAX;
	out->tid = type & PERF_SAMPLE_TID ? fields_u32(&f) : UINT32_MAX;
	take_words(&f,
		   count_of(type, PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
					  PERF_SAMPLE_STREAM_ID),
		   1);
	out->cpu = type & PERF_SAMPLE_CPU ? fields_u32(&f) : UINT32_MAX;
	cursor_take(&f.in, type & PERF_SAMPLE_CPU ? 4 : 0);
	out->period = type & PERF_SAMPLE_PERIOD ? fields_u64(&f)
		      : out->event->attr.freq	? 0
						: out->event->attr.sample_period;
	take_lists(&f, out);
	return !f.in.bad;
}

bool decode_next_count(struct header *h, struct decoded_sample *s, size_t *event, uint64_t *period)
{
	const struct perf_event_attr *attr = &s->event->attr;
	uint64_t format = attr->sample_type & PERF_SAMPLE_READ ? attr->read_format : 0;

	if (!(format & PERF_FORMAT_ID)) {
		bool is_first = !s->is_counted;

		*event = (size_t)(s->event - h->events);
		*period = s->period;
		s->is_counted = true;
		return is_first;
	}
	while (s->readings.in.left) {
		uint64_t value = fields_u64(&s->readings);
		struct header_counter *counter;

		take_words(&s->readings, format & PERF_FORMAT_GROUP ? 0 : count_of_times(format),
			   1);
		counter = header_counter(h, fields_u64(&s->readings));
		take_words(&s->readings, count_of(format, FORMAT_LOST), 1);
		if (counter && value != counter->value) {
			*event = counter->event;
			*period = value - counter->value;
			counter->value = value;
			return true;
		}
	}
	return false;
}
