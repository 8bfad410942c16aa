/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Only the central directory is sure to have the sizes; only a local header says where data begins.
 */
#include "daemon/images/zip.h"

#define LOCAL_MAGIC 0x04034b50
#define ENTRY_MAGIC 0x02014b50
#define END_MAGIC 0x06054b50
#define STORED 0

/* The size of each kind of record, and where its fields are. */
enum {
	LOCAL_NAME_SIZE = 26,
	LOCAL_EXTRA_SIZE = 28,
	LOCAL_SIZE = 30
};
enum {
	ENTRY_METHOD = 10,
	ENTRY_DATA_SIZE = 20,
	ENTRY_NAME_SIZE = 28,
	ENTRY_EXTRA_SIZE = 30,
	ENTRY_COMMENT_SIZE = 32,
	ENTRY_LOCAL_AT = 42,
	ENTRY_SIZE = 46
};
enum {
	END_DIRECTORY_SIZE = 12,
	END_DIRECTORY_AT = 16,
	END_SIZE = 22
};

static uint32_t load_le16(const uint8_t *at)
{
	return (uint32_t)load_uint(at, 2, false);
}

static bool read_range(int fd, uint64_t at, size_t size, struct buf *out)
{
	buf_clear(out);
	out->size = size <= ZIP_MAX_DIRECTORY && buf_reserve(out, size) &&
				    file_read_at(fd, out->data, size, at) == 0
			    ? size
			    : 0;
	return out->size;
}

/* A comment of up to 64 kB may follow the last record. */
static bool read_directory(int fd, uint64_t file_size, struct buf *out)
{
	size_t tail = (size_t)MIN(file_size, END_SIZE + UINT16_MAX);

	if (!read_range(fd, 0, LOCAL_SIZE, out) || load_le32(out->data) != LOCAL_MAGIC ||
	    !read_range(fd, file_size - tail, tail, out))
		return false;
	for (; tail >= END_SIZE; tail--) {
		const uint8_t *end = out->data + tail - END_SIZE;

		if (load_le32(end) == END_MAGIC)
			return read_range(fd, load_le32(end + END_DIRECTORY_AT),
					  load_le32(end + END_DIRECTORY_SIZE), out);
	}
	return false;
}

/* That of the member which begins last before the offset, or NULL. */
static const uint8_t *find_entry(struct cursor in, uint64_t offset)
{
	const uint8_t *best = NULL, *entry;

	while ((entry = cursor_take(&in, ENTRY_SIZE)) && load_le32(entry) == ENTRY_MAGIC &&
	       cursor_take(&in, load_le16(entry + ENTRY_NAME_SIZE) +
					load_le16(entry + ENTRY_EXTRA_SIZE) +
					load_le16(entry + ENTRY_COMMENT_SIZE))) {
		uint32_t at = load_le32(entry + ENTRY_LOCAL_AT);

		if (at < offset && (!best || at > load_le32(best + ENTRY_LOCAL_AT)))
			best = entry;
	}
	return best;
}

bool zip_find_member(int fd, uint64_t file_size, uint64_t offset, struct file_slice *member,
		     struct buf *name)
{
	struct buf directory = { 0 };
	const uint8_t *entry =
		read_directory(fd, file_size, &directory)
			? find_entry(cursor_over(directory.data, directory.size), offset)
			: NULL;
	uint8_t local[LOCAL_SIZE];
	bool found = entry && load_le16(entry + ENTRY_METHOD) == STORED &&
		     file_read_at(fd, local, sizeof(local), load_le32(entry + ENTRY_LOCAL_AT)) == 0;

	if (found) {
		member->start = (uint64_t)load_le32(entry + ENTRY_LOCAL_AT) + LOCAL_SIZE +
				load_le16(local + LOCAL_NAME_SIZE) +
				load_le16(local + LOCAL_EXTRA_SIZE);
		member->size = load_le32(entry + ENTRY_DATA_SIZE);
		found = offset - member->start < member->size &&
			member->start + member->size <= file_size;
		buf_add(name, entry + ENTRY_SIZE,
			MIN(load_le16(entry + ENTRY_NAME_SIZE), PATH_MAX));
	}
	buf_free(&directory);
	return found;
}
