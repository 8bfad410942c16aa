/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libdb/format/record.h"

void db_image_encode(const struct db_image *image, struct buf *out)
{
	buf_add_varint(out, image->kind);
	buf_add_varint(out, image->flags);
	buf_add_string(out, image->name);
	buf_add_varint(out, image->id.kind);
	buf_add_blob(out, image->id.bytes, image->id.size);
	buf_add_string(out, image->symbols);
	buf_add_string(out, image->version);
	buf_add_string(out, image->sections);
}

bool db_image_decode(struct db_image *image, struct cursor in)
{
	struct cursor id;

	*image = (struct db_image){ 0 };
	image->kind = cursor_varint32(&in);
	image->flags = cursor_varint32(&in);
	image->name = cursor_string(&in);
	image->id.kind = (uint8_t)cursor_varint(&in);
	id = cursor_blob(&in);
	image->symbols = cursor_string(&in);
	image->version = cursor_string(&in);
	image->sections = cursor_string(&in);
	if (in.bad || id.left > ELFID_MAX_SIZE)
		return false;
	image->id.size = (uint8_t)id.left;
	memcpy(image->id.bytes, id.at, id.left);
	return true;
}

uint64_t db_image_key(const struct buf *record)
{
	/* The lowest keys are for the files that are no image's. */
	return hash_bytes(0, record->data, record->size) | UINT64_C(1) << 63;
}

uint32_t db_event_key(const struct eventspec *spec)
{
	return (uint32_t)hash_string(0, eventspec_format(spec).text);
}

void db_run_encode(const struct db_run *run, struct buf *out)
{
	buf_add_string(out, run->sampler);
	buf_add_string(out, run->source);
	buf_add_string(out, run->blind);
	buf_add_varint(out, run->scope);
	buf_add_varint(out, run->frequency);
	buf_add_varint(out, run->separate);
	buf_add_string(out, run->filter);
	buf_add_string(out, run->host);
	buf_add_string(out, run->release);
	buf_add_string(out, run->machine);
	buf_add_string(out, run->boot_id);
	buf_add_string(out, run->cpu_name);
	buf_add_varint(out, run->cpu_khz);
	buf_add_varint(out, run->cpu_count);
	buf_add_varint(out, run->event_count);
	for (size_t i = 0; i < run->event_count; i++) {
		buf_add_string(out, eventspec_format(&run->events[i].spec).text);
		buf_add_string(out, run->events[i].description);
	}
	buf_add_varint(out, run->depth);
	buf_add_string(out, run->labels);
	buf_add_varint(out, run->stretch_ppm);
	buf_add_varint(out, run->stack_limit);
	for (size_t i = 0; i < run->event_count; i++)
		buf_add_varint(out, run->events[i].period);
}

bool db_run_decode(struct db_run *run, struct cursor in)
{
	struct errmsg ignored;

	run->sampler = cursor_string(&in);
	run->source = cursor_string(&in);
	run->blind = cursor_string(&in);
	run->scope = cursor_varint32(&in);
	run->frequency = cursor_varint32(&in);
	run->separate = cursor_varint32(&in);
	run->filter = cursor_string(&in);
	run->host = cursor_string(&in);
	run->release = cursor_string(&in);
	run->machine = cursor_string(&in);
	run->boot_id = cursor_string(&in);
	run->cpu_name = cursor_string(&in);
	run->cpu_khz = cursor_varint32(&in);
	run->cpu_count = cursor_varint32(&in);
	run->event_count = cursor_varint32(&in);
	if (run->event_count > EVENTSPEC_MAX)
		return false;
	for (size_t i = 0; i < run->event_count; i++) {
		if (eventspec_parse(cursor_string(&in), &run->events[i].spec, &ignored) < 0)
			return false;
		run->events[i].description = cursor_string(&in);
	}
	run->depth = in.left ? cursor_varint32(&in) : 0;
	run->labels = in.left ? cursor_string(&in) : "";
	run->stretch_ppm = in.left ? cursor_varint32(&in) : 0;
	run->stack_limit = in.left ? cursor_varint32(&in) : 0;
	for (size_t i = 0; i < run->event_count; i++)
		run->events[i].period = in.left ? cursor_varint(&in) : 0;
	return !in.bad;
}

void db_window_encode(const struct db_window *window, struct buf *out)
{
	db_stamp_encode(&window->stamp, out);
	buf_add_varint(out, window->uptime_ms);
	stats_encode(&window->stats, out);
	buf_add_varint(out, window->flags);
}

bool db_window_decode(struct db_window *window, struct cursor in)
{
	db_stamp_decode(&window->stamp, &in);
	window->uptime_ms = cursor_varint(&in);
	stats_decode(&window->stats, &in);
	window->flags = in.left ? cursor_varint32(&in) : 0;
	return !in.bad;
}
