/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Samples as they are taken, for whoever watches the collector.  A message stands alone: it is a
 * control message's version and CONTROL_SAMPLES, and then records, of which each sample takes the
 * last source and names an image by its place among those of the message.  A sample with a count of
 * 0 is the next caller of the one before, and its source says only what anonymous code it is in.
 */
#ifndef TALLY_LIBDB_FORMAT_LIVE_H
#define TALLY_LIBDB_FORMAT_LIVE_H

#include "libdb/format/counts.h"
#include "libdb/format/record.h"

#define LIVE_MAX_MESSAGE (32 << 10)

void live_begin(struct buf *out, uint64_t lost);
void live_add_image(struct buf *out, const struct buf *record);
void live_add_source(struct buf *out, const struct db_context *context);
void live_add_sample(struct buf *out, uint32_t image, uint64_t offset, uint32_t count);

struct live_reader {
	uint64_t lost; /* since the last message that reached this watcher */

	/* Of the last sample read. */
	struct db_image image;
	struct db_context context;
	bool is_new_context;
	uint64_t offset, count;

	struct cursor in;
	struct cursor *images;
	size_t image_count;
};

/* False if it is some other message.  live_close() is needed either way. */
bool live_open(struct live_reader *r, const void *message, size_t size);
bool live_next(struct live_reader *r);
void live_close(struct live_reader *r);

#endif
