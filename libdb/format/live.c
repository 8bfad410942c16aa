/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libdb/format/live.h"

#include "libutil/ipc/control.h"

/* A record starts with one of these, or with FIRST_IMAGE plus the image of a sample. */
enum {
	NEW_IMAGE,
	NEW_SOURCE,
	FIRST_IMAGE
};

void live_begin(struct buf *out, uint64_t lost)
{
	buf_add_varint(out, CONTROL_VERSION);
	buf_add_varint(out, CONTROL_SAMPLES);
	buf_add_varint(out, lost);
}

void live_add_image(struct buf *out, const struct buf *record)
{
	buf_add_varint(out, NEW_IMAGE);
	buf_add_blob(out, record->data, record->size);
}

void live_add_source(struct buf *out, const struct db_context *context)
{
	buf_add_varint(out, NEW_SOURCE);
	db_context_encode(context, out);
}

void live_add_sample(struct buf *out, uint32_t image, uint64_t offset, uint32_t count)
{
	buf_add_varint(out, FIRST_IMAGE + image);
	buf_add_varint(out, offset);
	buf_add_varint(out, count);
}

bool live_open(struct live_reader *r, const void *message, size_t size)
{
	*r = (struct live_reader){ .in = cursor_over(message, size), .context = DB_NO_CONTEXT };
	if (cursor_varint(&r->in) != CONTROL_VERSION || cursor_varint(&r->in) != CONTROL_SAMPLES)
		return false;
	r->lost = cursor_varint(&r->in);
	return true;
}

bool live_next(struct live_reader *r)
{
	for (r->is_new_context = false; r->in.left;) {
		uint64_t kind = cursor_varint(&r->in);

		if (kind == NEW_SOURCE) {
			db_context_take(&r->context, &r->in);
			r->is_new_context = true;
		} else if (kind == NEW_IMAGE) {
			if (!ARRAY_RESERVE(r->images, r->image_count))
				return false;
			r->images[r->image_count++] = cursor_blob(&r->in);
		} else {
			r->offset = cursor_varint(&r->in);
			r->count = cursor_varint(&r->in);
			return !r->in.bad && kind - FIRST_IMAGE < r->image_count &&
			       db_image_decode(&r->image, r->images[kind - FIRST_IMAGE]);
		}
	}
	return false;
}

void live_close(struct live_reader *r)
{
	free(r->images);
}
