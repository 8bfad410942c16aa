/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The records in one of perf's files, as they were written, with compressed ones unpacked. */
#ifndef TALLY_DAEMON_IMPORT_STREAM_H
#define TALLY_DAEMON_IMPORT_STREAM_H

#include <linux/perf_event.h>

/* The types of record that perf adds to the kernel's. */
enum {
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE = 71,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
};

/* Bytes in the order of the machine that recorded them. */
struct fields {
	struct cursor in;
	bool big_endian;
};

static inline uint32_t fields_u32(struct fields *f)
{
	return (uint32_t)cursor_uint(&f->in, 4, f->big_endian);
}

static inline uint64_t fields_u64(struct fields *f)
{
	return cursor_uint(&f->in, 8, f->big_endian);
}

/* Takes so many bytes off the front.  If there are fewer, "f" goes bad and the result is empty. */
static inline struct fields fields_take(struct fields *f, uint64_t size)
{
	const uint8_t *part = cursor_take(&f->in, size);

	return (struct fields){ cursor_over(part, part ? (size_t)size : 0), f->big_endian };
}

struct perf_record {
	struct perf_event_header header; /* in this machine's byte order */
	struct fields body;
};

/* Takes a record off the front.  False, with nothing taken, unless all of one is there. */
bool fields_record(struct fields *f, struct perf_record *out);

/* Set the first four fields, and zero the rest. */
struct stream {
	int fd;
	bool big_endian;
	uint64_t start, end; /* of the records in the file */

	uint64_t cut_at; /* the number of the record that stream_cut() ended it at, or 0 */
	uint64_t number; /* of the latest record, from 1 */
	uint64_t read_to;
	struct stream_buffer {
		uint8_t *data;
		struct cursor unread;
	} plain, unpacked;
	struct cursor packed; /* what is left of the latest compressed record */
	bool may_unpack_more;
	void *decoder;
};

/*
 * Returns 1, with a record that lasts until the next call; 0 at the end; -EILSEQ where the file is
 * damaged or cut short; or another error.  Messages complete "FILE ...".
 */
int stream_next(struct stream *s, struct perf_record *out, struct errmsg *err);

/* For damage that the caller finds: from now on the stream ends before the latest record. */
void stream_cut(struct stream *s);

/* Goes back to the first record, and frees the buffers.  The descriptor stays open. */
void stream_rewind(struct stream *s);

#endif
