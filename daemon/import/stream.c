/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/import/stream.h"

#include "libutil/os/dynlib.h"
#include "libutil/os/file.h"

#define BUFFER_SIZE (128 << 10) /* room for two of the largest records */

bool fields_record(struct fields *f, struct perf_record *out)
{
	struct fields rest = *f;
	struct perf_event_header *header = &out->header;

	header->type = fields_u32(&rest);
	header->misc = (uint16_t)cursor_uint(&rest.in, 2, f->big_endian);
	header->size = (uint16_t)cursor_uint(&rest.in, 2, f->big_endian);
	if (rest.in.bad || header->size < sizeof(*header) || header->size > f->in.left)
		return false;
	out->body = fields_take(&rest, header->size - sizeof(*header));
	*f = rest;
	return true;
}

static bool take_record(const struct stream *s, struct stream_buffer *b, struct perf_record *out)
{
	struct fields f = { b->unread, s->big_endian };
	bool found = fields_record(&f, out);

	b->unread = f.in;
	return found;
}

/* Moves what is unread to the front.  False if memory runs out. */
static bool make_room(struct stream_buffer *b)
{
	if (!b->data && !(b->data = malloc(BUFFER_SIZE)))
		return false;
	if (b->unread.left)
		memmove(b->data, b->unread.at, b->unread.left);
	b->unread.at = b->data;
	return true;
}

static uint64_t position(const struct stream *s)
{
	return s->start + s->read_to - s->plain.unread.left;
}

static int report_damage(const struct stream *s, struct errmsg *err)
{
	return errmsg_set(err, -EILSEQ, "is damaged or cut short at byte %" PRIu64, position(s));
}

#ifdef HAVE_ZSTD
#include <zstd.h>

static __typeof__(ZSTD_createDStream) *create_decoder;
static __typeof__(ZSTD_freeDStream) *free_decoder;
static __typeof__(ZSTD_decompressStream) *decode;
static __typeof__(ZSTD_isError) *is_error;

static struct dynlib libzstd = { .soname = "libzstd.so.1",
				 .functions = (const struct dynlib_function[]){
					 { "ZSTD_createDStream", &create_decoder },
					 { "ZSTD_freeDStream", &free_decoder },
					 { "ZSTD_decompressStream", &decode },
					 { "ZSTD_isError", &is_error },
					 { NULL, NULL } } };

/* The compressed records of a file are one zstd stream, cut without regard to what it holds. */
static int unpack(struct stream *s, struct errmsg *err)
{
	ZSTD_inBuffer in = { s->packed.at, s->packed.left, 0 };
	ZSTD_outBuffer out;

	if (!dynlib_load(&libzstd))
		return errmsg_set(err, -ENOTSUP, "is compressed; install libzstd1");
	if (!make_room(&s->unpacked) || (!s->decoder && !(s->decoder = create_decoder())))
		return errmsg_set(err, -ENOMEM, "cannot be unpacked; free some memory");
	out = (ZSTD_outBuffer){ s->unpacked.data, BUFFER_SIZE, s->unpacked.unread.left };
	if (out.pos == out.size || is_error(decode(s->decoder, &out, &in)))
		return report_damage(s, err);
	cursor_take(&s->packed, in.pos);
	s->unpacked.unread.left = out.pos;
	s->may_unpack_more = s->packed.left || out.pos == out.size;
	return 1;
}
#else
#define free_decoder(decoder) (void)(decoder)

static int unpack(UNUSED struct stream *s, struct errmsg *err)
{
	return errmsg_set(err, -ENOTSUP, "is compressed; build Tally with libzstd-dev");
}
#endif

static int read_plain(struct stream *s, struct perf_record *out, struct errmsg *err)
{
	struct stream_buffer *b = &s->plain;
	size_t size;
	int result;

	if (take_record(s, b, out))
		return 1;
	size = (size_t)MIN(BUFFER_SIZE - b->unread.left, s->end - s->start - s->read_to);
	result = make_room(b) ? file_read_at(s->fd, b->data + b->unread.left, size,
					     s->start + s->read_to)
			      : -ENOMEM;
	if (result < 0)
		return errmsg_file(err, result, "cannot be read");
	s->read_to += size;
	b->unread.left += size;
	if (take_record(s, b, out))
		return 1;
	return b->unread.left || s->unpacked.unread.left ? report_damage(s, err) : 0;
}

/* Two types of record are followed by data that their sizes do not count. */
static int skip_payload(struct stream *s, uint64_t size, struct errmsg *err)
{
	if (size > s->end - position(s))
		return report_damage(s, err);
	if (size <= s->plain.unread.left) {
		cursor_take(&s->plain.unread, size);
	} else {
		s->read_to += size - s->plain.unread.left;
		s->plain.unread.left = 0;
	}
	return 1;
}

static void take_packed(struct stream *s, struct perf_record *record)
{
	uint64_t size =
		record->header.type == RECORD_COMPRESSED2 ? fields_u64(&record->body) : UINT64_MAX;

	s->packed = cursor_over(record->body.in.at, (size_t)MIN(size, record->body.in.left));
	s->may_unpack_more = true;
}

int stream_next(struct stream *s, struct perf_record *out, struct errmsg *err)
{
	int result = 1;

	if (++s->number == s->cut_at)
		return 0;
	while (result > 0 && !take_record(s, &s->unpacked, out)) {
		if (s->may_unpack_more) {
			result = unpack(s, err);
			continue;
		}
		if ((result = read_plain(s, out, err)) <= 0)
			break;
		if (out->header.type == RECORD_COMPRESSED || out->header.type == RECORD_COMPRESSED2)
			take_packed(s, out);
		else if (out->header.type == RECORD_TRACING_DATA)
			result = skip_payload(s, fields_u32(&out->body), err);
		else if (out->header.type == RECORD_AUXTRACE)
			result = skip_payload(s, fields_u64(&out->body), err);
		else
			break;
	}
	return result;
}

void stream_cut(struct stream *s)
{
	s->cut_at = s->number;
}

void stream_rewind(struct stream *s)
{
	if (s->decoder)
		free_decoder(s->decoder);
	free(s->plain.data);
	free(s->unpacked.data);
	*s = (struct stream){ .fd = s->fd,
			      .big_endian = s->big_endian,
			      .start = s->start,
			      .end = s->end,
			      .cut_at = s->cut_at };
}
