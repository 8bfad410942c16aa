/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/import/header.h"

#include "libutil/os/file.h"

#define PIPE_HEADER_SIZE 16
#define FILE_HEADER_SIZE 104
#define SECTION_SIZE 16
#define BUILD_ID_ROOM 20
#define MISC_BUILD_ID_SIZE (1 << 15)
#define UPDATE_NAME 2

enum {
	FEATURE_BUILD_ID = 2,
	FEATURE_HOST = 3,
	FEATURE_RELEASE = 4,
	FEATURE_MACHINE = 6,
	FEATURE_CPU_COUNT = 7,
	FEATURE_CPU_NAME = 8,
	FEATURE_EVENTS = 12,
	FEATURE_DIRECTORY = 24,
	FEATURE_CLOCK = 29,
};

/* Positions among the bit fields of struct perf_event_attr. */
enum {
	FLAG_EXCLUDE_USER = 4,
	FLAG_EXCLUDE_KERNEL = 5,
	FLAG_FREQ = 10,
	FLAG_ENABLE_ON_EXEC = 12,
	FLAG_SAMPLE_ID_ALL = 18,
	FLAG_COMM_EXEC = 24,
};

struct section {
	uint64_t offset, size;
};

struct file {
	int fd;
	uint64_t size;
	bool big_endian;
};

static int refuse_damaged(struct errmsg *err)
{
	return errmsg_set(err, -EILSEQ, "has a damaged header");
}

static int refuse_for_memory(struct errmsg *err)
{
	return errmsg_file(err, -ENOMEM, "cannot be read");
}

static struct section take_section(struct fields *f)
{
	uint64_t offset = fields_u64(f);

	return (struct section){ offset, fields_u64(f) };
}

/* The contents are put in "room".  They are bad if the file does not have them. */
static struct fields read_section(const struct file *file, struct section section, struct buf *room)
{
	bool found = section.size <= MIN(file->size, HEADER_MAX_SECTION) &&
		     section.offset <= file->size - section.size &&
		     buf_reserve(room, (size_t)section.size) &&
		     file_read_at(file->fd, room->data, (size_t)section.size, section.offset) == 0;

	return (struct fields){ { room->data, found ? (size_t)section.size : 0, !found },
				file->big_endian };
}

static void take_text(struct fields *f, char *text, size_t size)
{
	struct fields part = fields_take(f, fields_u32(f));

	snprintf(text, size, "%s", cursor_string(&part.in));
}

/* A big-endian compiler fills bit fields from the most significant bit. */
static bool has_flag(uint64_t flags, unsigned position, bool big_endian)
{
	return flags >> (big_endian ? 63 - position : position) & 1;
}

/* An older structure is shorter, and what it lacks reads as 0. */
static struct perf_event_attr take_attr(struct fields f)
{
	struct perf_event_attr attr = { .type = fields_u32(&f) };
	uint64_t flags;

	attr.size = fields_u32(&f);
	attr.config = fields_u64(&f);
	attr.sample_period = fields_u64(&f);
	attr.sample_type = fields_u64(&f);
	attr.read_format = fields_u64(&f);
	flags = fields_u64(&f);
	attr.exclude_user = has_flag(flags, FLAG_EXCLUDE_USER, f.big_endian);
	attr.exclude_kernel = has_flag(flags, FLAG_EXCLUDE_KERNEL, f.big_endian);
	attr.freq = has_flag(flags, FLAG_FREQ, f.big_endian);
	attr.enable_on_exec = has_flag(flags, FLAG_ENABLE_ON_EXEC, f.big_endian);
	attr.sample_id_all = has_flag(flags, FLAG_SAMPLE_ID_ALL, f.big_endian);
	attr.comm_exec = has_flag(flags, FLAG_COMM_EXEC, f.big_endian);
	cursor_take(&f.in, offsetof(struct perf_event_attr, branch_sample_type) -
				   offsetof(struct perf_event_attr, wakeup_events));
	attr.branch_sample_type = fields_u64(&f);
	attr.sample_regs_user = fields_u64(&f);
	attr.sample_stack_user = fields_u32(&f);
	return attr;
}

static int add_event(struct header *h, struct fields attr, struct fields ids, struct errmsg *err)
{
	if (attr.in.left < PERF_ATTR_SIZE_VER0 || ids.in.bad)
		return refuse_damaged(err);
	if (h->event_count == HEADER_MAX_EVENTS ||
	    intmap_size(&h->counter_of_id) + ids.in.left / 8 > HEADER_MAX_IDS)
		return errmsg_set(err, -E2BIG,
				  "has more than %d events or %d counters; record fewer of them",
				  HEADER_MAX_EVENTS, HEADER_MAX_IDS);
	if (!ARRAY_RESERVE(h->events, h->event_count))
		return refuse_for_memory(err);
	h->events[h->event_count++] = (struct header_event){ .attr = take_attr(attr) };
	while (ids.in.left >= 8) {
		uint32_t count = intmap_size(&h->counter_of_id);

		if (!ARRAY_RESERVE(h->counters, count) ||
		    !intmap_number(&h->counter_of_id, fields_u64(&ids), 0, count + 1))
			return refuse_for_memory(err);
		h->counters[count] = (struct header_counter){ (uint32_t)h->event_count - 1, 0 };
	}
	return 0;
}

static void take_build_id(struct header *h, struct perf_record *record)
{
	unsigned mode = record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct elfid id = { .kind = ELFID_BUILD_ID, .size = BUILD_ID_ROOM };
	struct buf item = { 0 };
	const uint8_t *bytes;
	const char *path;

	fields_u32(&record->body); /* the machine, which only guests differ in */
	bytes = cursor_take(&record->body.in, BUILD_ID_ROOM + 4);
	path = cursor_string(&record->body.in);
	if (record->body.in.bad || mode > PERF_RECORD_MISC_USER)
		return;
	if (record->header.misc & MISC_BUILD_ID_SIZE)
		id.size = MIN(bytes[BUILD_ID_ROOM], BUILD_ID_ROOM);
	/* Before it gave the size, perf padded an MD5 or a linker's fast hash with zeros. */
	else if (!load_le32(bytes + 16))
		id.size = load_le64(bytes + 8) ? 16 : 8;
	memcpy(id.bytes, bytes, id.size);
	buf_add_string(&item, path);
	buf_add(&item, &id, sizeof(id));
	if (!item.failed && id.size)
		intern_add(&h->build_ids, item.data, item.size - sizeof(id), item.size);
	buf_free(&item);
}

/* They are listed in the order of the events. */
static void take_event_names(struct header *h, struct fields *f)
{
	uint32_t count = fields_u32(f), attr_size = fields_u32(f);

	for (size_t i = 0; count == h->event_count && i < count && !f->in.bad; i++) {
		uint64_t id_count;

		cursor_take(&f->in, attr_size);
		id_count = fields_u32(f);
		take_text(f, h->events[i].name, sizeof(h->events[i].name));
		cursor_take(&f->in, 8 * id_count);
	}
}

static void take_feature(struct header *h, uint64_t feature, struct fields f)
{
	struct perf_record record;

	switch (feature) {
	case FEATURE_BUILD_ID:
		while (fields_record(&f, &record))
			take_build_id(h, &record);
		break;
	case FEATURE_HOST:
		take_text(&f, h->host, sizeof(h->host));
		break;
	case FEATURE_RELEASE:
		take_text(&f, h->release, sizeof(h->release));
		break;
	case FEATURE_MACHINE:
		take_text(&f, h->machine, sizeof(h->machine));
		break;
	case FEATURE_CPU_COUNT:
		fields_u32(&f); /* of those that could be online */
		h->cpu_count = fields_u32(&f);
		break;
	case FEATURE_CPU_NAME:
		take_text(&f, h->cpu_name, sizeof(h->cpu_name));
		break;
	case FEATURE_EVENTS:
		take_event_names(h, &f);
		break;
	case FEATURE_DIRECTORY:
		h->has_more_files = true;
		break;
	case FEATURE_CLOCK:
		fields_u64(&f); /* a version, and which clock it is */
		h->wall_ns = fields_u64(&f);
		h->clock_ns = fields_u64(&f);
		break;
	}
}

/* A table of sections follows the records, with an entry for each feature that the file has. */
static void read_features(struct header *h, const struct file *file, uint64_t features,
			  uint64_t table)
{
	struct buf room = { 0 };

	/* The bits are in longs, whose width shows only in where that of the host's name falls. */
	if (file->big_endian && !(features >> FEATURE_HOST & 1))
		features = features << 32 | features >> 32;
	for (unsigned feature = 0; feature <= FEATURE_CLOCK; feature++) {
		struct fields entry;

		if (!(features >> feature & 1))
			continue;
		entry = read_section(file, (struct section){ table, SECTION_SIZE }, &room);
		take_feature(h, feature, read_section(file, take_section(&entry), &room));
		table += SECTION_SIZE;
	}
	buf_free(&room);
}

/* Each entry is an attribute structure, and then the section that lists its counters. */
static int read_events(struct header *h, const struct file *file, struct section section,
		       uint64_t entry_size, struct errmsg *err)
{
	struct buf room = { 0 }, id_room = { 0 };
	struct fields entries = read_section(file, section, &room);
	int result = entries.in.bad || entry_size < SECTION_SIZE ? refuse_damaged(err) : 0;
	uint64_t id_bytes = 0;

	while (result == 0 && entries.in.left) {
		struct fields attr = fields_take(&entries, entry_size - SECTION_SIZE);
		struct section ids = take_section(&entries);

		id_bytes += MIN(ids.size, file->size);
		result = id_bytes > file->size
				 ? refuse_damaged(err)
				 : add_event(h, attr, read_section(file, ids, &id_room), err);
	}
	buf_free(&room);
	buf_free(&id_room);
	return result;
}

static int read_file_header(struct header *h, const struct file *file, struct fields *f,
			    struct stream *stream, struct errmsg *err)
{
	uint64_t entry_size = fields_u64(f), features;
	struct section events = take_section(f), data = take_section(f);
	int result;

	take_section(f); /* of event types, which perf no longer writes */
	features = fields_u64(f);
	if (f->in.bad || data.offset > file->size)
		return refuse_damaged(err);
	if ((result = read_events(h, file, events, entry_size, err)) < 0)
		return result;
	/* The size is filled in last, so it is 0 if perf was killed. */
	h->is_unfinished = !data.size || data.size > file->size - data.offset;
	stream->start = data.offset;
	stream->end = h->is_unfinished ? file->size : data.offset + data.size;
	if (!h->is_unfinished)
		read_features(h, file, features, stream->end);
	return 0;
}

int header_read(struct header *h, struct stream *stream, uint64_t file_size, struct errmsg *err)
{
	uint8_t bytes[FILE_HEADER_SIZE] = { 0 };
	struct fields f = { .in = cursor_over(bytes, (size_t)MIN(file_size, sizeof(bytes))) };
	int result = file_read_at(stream->fd, bytes, f.in.left, 0);

	if (result < 0)
		return errmsg_file(err, result, "cannot be read");
	if (memcmp(bytes, "PERFFILE", 8) == 0)
		return errmsg_set(err, -ENOTSUP,
				  "is in the format of a perf before 3.4; record with a later one");
	f.big_endian = stream->big_endian = memcmp(bytes, "2ELIFREP", 8) == 0;
	if (!f.big_endian && memcmp(bytes, "PERFILE2", 8) != 0)
		return errmsg_set(err, -EINVAL, "%s; give a file that perf record has written",
				  file_size ? "is not a perf.data" : "is empty");
	fields_u64(&f);
	if (fields_u64(&f) != PIPE_HEADER_SIZE)
		return read_file_header(h, &(struct file){ stream->fd, file_size, f.big_endian },
					&f, stream, err);
	stream->start = PIPE_HEADER_SIZE;
	stream->end = file_size;
	return 0;
}

static void take_update(struct header *h, struct fields *f)
{
	uint64_t kind = fields_u64(f);
	const struct header_counter *counter = header_counter(h, fields_u64(f));

	if (kind == UPDATE_NAME && counter)
		snprintf(h->events[counter->event].name, sizeof(h->events->name), "%s",
			 cursor_string(&f->in));
}

int header_take_record(struct header *h, struct perf_record *record, struct errmsg *err)
{
	struct fields *f = &record->body, attr;
	uint64_t feature;

	switch (record->header.type) {
	case RECORD_ATTR:
		attr = fields_take(f, take_attr(*f).size);
		return add_event(h, attr, *f, err);
	case RECORD_BUILD_ID:
		take_build_id(h, record);
		break;
	case RECORD_EVENT_UPDATE:
		take_update(h, f);
		break;
	case RECORD_FEATURE:
		feature = fields_u64(f);
		take_feature(h, feature, *f);
		break;
	}
	return 0;
}

struct header_counter *header_counter(const struct header *h, uint64_t id)
{
	uint32_t number = intmap_find(&h->counter_of_id, id, 0);

	return number ? &h->counters[number - 1] : NULL;
}

const struct elfid *header_build_id(const struct header *h, const char *path)
{
	const char *item = intern_find(&h->build_ids, path, strlen(path) + 1);

	return item ? (const void *)(item + strlen(path) + 1) : NULL;
}

void header_free(struct header *h)
{
	free(h->events);
	free(h->counters);
	intmap_free(&h->counter_of_id);
	intern_clear(&h->build_ids);
}
