/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libdb/format/pushed.h"

#include "libdb/format/layout.h"

#define MAGIC "tally pushed 1\n"
#define MAX_FILE_SIZE 8192

int pushed_read(int folder, const char *name, struct push_marks *marks)
{
	struct buf file = { 0 };
	int result = file_read(folder, name, MAX_FILE_SIZE, &file);
	struct cursor in = cursor_over(file.data, file.size);
	uint64_t checksum;

	marks->count = 0;
	if (result == 0 && strcmp(cursor_string(&in), MAGIC) != 0)
		cursor_fail(&in);
	checksum = cursor_le64(&in);
	if (result == 0 && !in.bad && checksum != hash_bytes(0, in.at, in.left))
		cursor_fail(&in);
	while (result == 0 && in.left && marks->count < PUSHED_MAX_MARKS) {
		struct push_mark *mark = &marks->items[marks->count++];

		db_stamp_decode(&mark->stamp, &in);
		mark->uptime_ms = cursor_varint(&in);
		mark->parts_sent = cursor_varint(&in);
		mark->digest = cursor_le64(&in);
	}
	buf_free(&file);
	return result == -ENOENT			     ? 0
	       : result == -EFBIG || (result == 0 && in.bad) ? -EILSEQ
							     : result;
}

int pushed_write(int folder, const char *name, const struct push_marks *marks)
{
	struct buf body = { 0 }, file = { 0 };
	int result;

	for (const struct push_mark *m = marks->items; m < marks->items + marks->count; m++) {
		db_stamp_encode(&m->stamp, &body);
		buf_add_varint(&body, m->uptime_ms);
		buf_add_varint(&body, m->parts_sent);
		buf_add_le64(&body, m->digest);
	}
	buf_add_string(&file, MAGIC);
	buf_add_le64(&file, hash_bytes(0, body.data, body.size));
	buf_add(&file, body.data, body.size);
	result = body.failed || file.failed ? -ENOMEM
					    : file_replace(folder, name, &file, SESSION_FILE_MODE);
	buf_free(&body);
	buf_free(&file);
	return result;
}

/* Setting the clock moves a window's time, and merging takes away its uptime. */
static bool is_of_session(const struct push_mark *mark, const struct db_span *spans, size_t count)
{
	size_t index = db_spans_find(spans, count, mark->stamp.last_window);
	const struct db_span *span = index < count ? &spans[index] : NULL;

	if (span && span->stamp.last_window == mark->stamp.last_window)
		return span->uptime_ms == mark->uptime_ms;
	return span && span->stamp.start_ms <= mark->stamp.end_ms &&
	       mark->stamp.end_ms <= span->stamp.end_ms;
}

size_t pushed_find(const struct push_marks *marks, const struct db_span *spans, size_t count)
{
	size_t index = 0;

	while (index < marks->count && !is_of_session(&marks->items[index], spans, count))
		index++;
	return index;
}

void pushed_replace(struct push_marks *marks, size_t index, const struct push_mark *mark)
{
	if (index == marks->count && marks->count < PUSHED_MAX_MARKS)
		marks->count++;
	memmove(marks->items + 1, marks->items, MIN(index, marks->count - 1) * sizeof(*mark));
	marks->items[0] = *mark;
}

struct flagging {
	struct db_span *spans;
	size_t count;
	uint32_t flag;
};

static void flag_window(const struct flagging *f, uint64_t window)
{
	size_t index = db_spans_find(f->spans, f->count, window);

	if (index < f->count)
		f->spans[index].flags |= f->flag;
}

static void flag_for_server(int folder, const char *name, void *context)
{
	const struct flagging *f = context;
	struct push_marks marks;
	size_t index;

	if (pushed_read(folder, name, &marks) < 0)
		return;
	index = pushed_find(&marks, f->spans, f->count);
	if (index == marks.count)
		return;
	flag_window(f, marks.items[index].stamp.first_window - 1);
	flag_window(f, marks.items[index].stamp.last_window);
}

void pushed_flag_edges(int session_dir, struct db_span *spans, size_t count, uint32_t flag)
{
	file_for_each(session_dir, PUSHED_FOLDER, flag_for_server,
		      &(struct flagging){ spans, count, flag });
}
