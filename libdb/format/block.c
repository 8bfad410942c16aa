/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libdb/format/block.h"

#include "libutil/os/file.h"

#define FILE_MAGIC "\x89TALLY\r\n"
#define FILE_HEADER_SIZE 16 /* magic, version, CRC */
#define BLOCK_MAGIC "\xb1\x0c\x7a"
#define BLOCK_HEAD_SIZE 8 /* magic, type, length */
#define CRC_SIZE 4
#define MAX_STAMP_SIZE 40
#define FIRST_WINDOW 4096 /* most readers of an image's record want no more */
#define WINDOW (64 << 10)

/* Looking for the next block costs a checksum at every false start, so it has to end. */
#define MAX_FAULTS 256

static void add_crc(struct buf *out, size_t from)
{
	if (!out->failed)
		buf_add_le32(out, hash_crc32(0, out->data + from, out->size - from));
}

void block_add_file_header(struct buf *out, uint32_t version)
{
	size_t start = out->size;

	buf_add_text(out, FILE_MAGIC);
	buf_add_le32(out, version);
	add_crc(out, start);
}

size_t block_begin(struct buf *out, enum block_type type)
{
	size_t start = out->size;

	buf_add_text(out, BLOCK_MAGIC);
	buf_add_byte(out, (uint8_t)type);
	buf_add_le32(out, 0);
	return start;
}

void block_end(struct buf *out, size_t begun)
{
	if (out->failed)
		return;
	store_le32(out->data + begun + 4, (uint32_t)(out->size - begun - BLOCK_HEAD_SIZE));
	add_crc(out, begun);
}

void db_stamp_encode(const struct db_stamp *stamp, struct buf *out)
{
	buf_add_varint(out, stamp->first_window);
	buf_add_varint(out, stamp->last_window - stamp->first_window);
	buf_add_varint(out, stamp->start_ms);
	buf_add_varint(out, stamp->end_ms - stamp->start_ms);
}

void db_stamp_decode(struct db_stamp *stamp, struct cursor *in)
{
	stamp->first_window = cursor_varint(in);
	stamp->last_window = stamp->first_window + cursor_varint(in);
	stamp->start_ms = cursor_varint(in);
	stamp->end_ms = stamp->start_ms + cursor_varint(in);
}

size_t block_begin_samples(struct buf *out, enum block_type type, const struct db_stamp *stamp)
{
	size_t begun = block_begin(out, type);

	db_stamp_encode(stamp, out);
	add_crc(out, begun + BLOCK_HEAD_SIZE);
	return begun;
}

struct db_samples block_open_samples(int type, struct cursor payload)
{
	struct db_samples block = { .type = type | ('a' - 'A'),
				    .is_format_1 = type < 'a',
				    .in = payload };

	if (block.type != BLOCK_COUNTS && block.type != BLOCK_STACKS && block.type != BLOCK_CALLS)
		return (struct db_samples){ 0 };
	db_stamp_decode(&block.stamp, &block.in);
	cursor_take(&block.in, block.is_format_1 ? 0 : CRC_SIZE);
	return block;
}

/* The bytes at an offset, which are known to be within the size; or NULL after an error. */
static const uint8_t *bytes_at(struct block_reader *r, uint64_t offset, size_t size)
{
	size_t ahead = offset ? WINDOW : FIRST_WINDOW;
	size_t wanted = (size_t)MIN(MAX(size, ahead), r->size - offset);

	if (r->data)
		return r->data + offset;
	if (r->error)
		return NULL;
	if (offset >= r->window_at && offset - r->window_at + size <= r->window.size)
		return r->window.data + (offset - r->window_at);
	buf_clear(&r->window);
	r->error = buf_reserve(&r->window, wanted)
			   ? file_read_at(r->fd, r->window.data, wanted, offset)
			   : -ENOMEM;
	r->window.size = wanted;
	r->window_at = offset;
	return r->error ? NULL : r->window.data;
}

/* A window at a time, so that a damaged length cannot ask for much memory. */
static bool has_checksum(struct block_reader *r, uint64_t offset, uint64_t size)
{
	const uint8_t *bytes;
	uint32_t crc = 0;

	for (; size > WINDOW && (bytes = bytes_at(r, offset, WINDOW));
	     offset += WINDOW, size -= WINDOW)
		crc = hash_crc32(crc, bytes, WINDOW);
	bytes = size > WINDOW ? NULL : bytes_at(r, offset, (size_t)size + CRC_SIZE);
	return bytes && hash_crc32(crc, bytes, (size_t)size) == load_le32(bytes + size);
}

/* Notes damage at r->next, and moves on to what may be the next block. */
static void skip_fault(struct block_reader *r)
{
	const size_t magic = strlen(BLOCK_MAGIC);

	if (!r->error && !r->faults++)
		r->first_fault = r->next;
	for (r->next++; r->faults < MAX_FAULTS && r->next + magic <= r->size;) {
		size_t size = (size_t)MIN(r->size - r->next, WINDOW);
		const uint8_t *bytes = bytes_at(r, r->next, size), *found;

		if (!bytes)
			break;
		found = memmem(bytes, size, BLOCK_MAGIC, magic);
		r->next += found ? (size_t)(found - bytes) : size - magic + 1;
		if (found)
			return;
	}
	r->next = r->size;
}

static bool read_file_header(struct block_reader *r)
{
	const uint8_t *header =
		r->size < FILE_HEADER_SIZE ? NULL : bytes_at(r, 0, FILE_HEADER_SIZE);

	bool is_known;

	r->version = DB_VERSION;
	if (!header || memcmp(header, FILE_MAGIC, strlen(FILE_MAGIC)) != 0 ||
	    !has_checksum(r, 0, FILE_HEADER_SIZE - CRC_SIZE)) {
		skip_fault(r);
		return true;
	}
	r->version = load_le32(header + strlen(FILE_MAGIC));
	is_known = (uint16_t)r->version <= DB_VERSION &&
		   !(r->version >> 16 & ~(uint32_t)DB_KNOWN_FEATURES);
	r->next = is_known ? FILE_HEADER_SIZE : r->size;
	return is_known;
}

bool block_reader_open(struct block_reader *r, const void *data, size_t size)
{
	*r = (struct block_reader){ .data = data, .fd = -1, .size = size };
	return read_file_header(r);
}

bool block_reader_open_file(struct block_reader *r, int fd, uint64_t size)
{
	*r = (struct block_reader){ .fd = fd, .size = size };
	return read_file_header(r);
}

void block_reader_close(struct block_reader *r)
{
	if (r->fd >= 0)
		close(r->fd);
	r->fd = -1;
	buf_free(&r->window);
}

/* The type of the block that seems to start at r->next, with its payload's length; or 0. */
static int read_head(struct block_reader *r, uint32_t *length)
{
	uint64_t left = r->size - r->next;
	const uint8_t *head =
		left < BLOCK_HEAD_SIZE + CRC_SIZE ? NULL : bytes_at(r, r->next, BLOCK_HEAD_SIZE);

	if (!head || memcmp(head, BLOCK_MAGIC, strlen(BLOCK_MAGIC)) != 0)
		return 0;
	*length = load_le32(head + 4);
	return *length <= MIN(left - BLOCK_HEAD_SIZE - CRC_SIZE, INT32_MAX) ? head[3] : 0;
}

int block_skim(struct block_reader *r, struct cursor *payload)
{
	uint32_t length;
	int type = read_head(r, &length);
	const uint8_t *bytes = type ? bytes_at(r, r->next + BLOCK_HEAD_SIZE, length) : NULL;

	if (!bytes)
		return 0;
	*payload = cursor_over(bytes, length);
	r->next += BLOCK_HEAD_SIZE + length + CRC_SIZE;
	return type;
}

/* Goes by the stamp alone, which its own checksum has to vouch for. */
static bool is_unwanted(struct block_reader *r, int type, uint32_t length)
{
	size_t size = MIN(length, MAX_STAMP_SIZE + CRC_SIZE);
	const uint8_t *bytes =
		r->filter.wants ? bytes_at(r, r->next + BLOCK_HEAD_SIZE, size) : NULL;
	struct db_samples block = block_open_samples(bytes ? type : 0, cursor_over(bytes, size));

	if (!bytes || !block.type || block.is_format_1 || block.in.bad)
		return false;
	size -= block.in.left + CRC_SIZE;
	return hash_crc32(0, bytes, size) == load_le32(bytes + size) &&
	       !r->filter.wants(r->filter.context, &block.stamp);
}

int block_next(struct block_reader *r, struct cursor *payload)
{
	while (r->next < r->size) {
		uint32_t length;
		int type = read_head(r, &length);

		if (type && is_unwanted(r, type, length))
			r->next += BLOCK_HEAD_SIZE + length + CRC_SIZE;
		else if (type && has_checksum(r, r->next, BLOCK_HEAD_SIZE + length))
			return block_skim(r, payload);
		else
			skip_fault(r);
	}
	return 0;
}

bool block_file_is_ours(int fd)
{
	static const char zeros[sizeof(FILE_MAGIC) - 1];
	char head[sizeof(zeros)];
	ssize_t size = pread(fd, head, sizeof(head), 0);

	return size >= 0 && (memcmp(head, FILE_MAGIC, (size_t)size) == 0 ||
			     memcmp(head, zeros, (size_t)size) == 0);
}
