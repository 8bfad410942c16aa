/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libdb/cache/symfile.h"

#define SYMFILE_VERSION 1 /* lists are as they were in format 1, whose tools share them */

#include "libdb/format/block.h"
#include "libutil/os/path.h"

#define FIRST_ENTRY_END 64 /* at the latest, in bytes from the start of the file */
#define USUAL_BLOCK_SIZE (4 << 10)
#define CHUNK_SIZE (64 << 10) /* for reading and writing */

static void add_entry(struct symfile_writer *w, uint64_t offset, char type, const char *name)
{
	buf_add_varint(&w->pending, offset - w->last_offset);
	buf_add_byte(&w->pending, (uint8_t)type);
	buf_add_string(&w->pending, name);
	w->last_offset = offset;
}

static void write_pending(struct symfile_writer *w)
{
	if (w->pending.failed)
		w->file.result = -ENOMEM;
	kept_add_bytes(&w->file, w->pending.data, w->pending.size);
	buf_clear(&w->pending);
}

static void next_block(struct symfile_writer *w, enum block_type type)
{
	block_end(&w->pending, w->block);
	if (w->pending.size >= CHUNK_SIZE - 2 * USUAL_BLOCK_SIZE)
		write_pending(w);
	w->block = block_begin(&w->pending, type);
	w->last_offset = 0;
}

int symfile_begin(struct symfile_writer *w, const struct session *s, const struct elfid *id)
{
	int result;

	*w = (struct symfile_writer){ 0 };
	result = kept_begin(&w->file, s, id, KEPT_SYMBOLS);
	if (result == 0) {
		block_add_file_header(&w->pending, SYMFILE_VERSION);
		w->block = block_begin(&w->pending, BLOCK_SYMBOLS);
	}
	return result;
}

void symfile_add(struct symfile_writer *w, uint64_t offset, char type, const char *name)
{
	/* Some symbols lie before the text, so offsets have a sign. */
	w->unsorted |= w->has_symbols && (int64_t)offset < (int64_t)w->last_offset;
	w->has_symbols = type != SYMFILE_ORIGIN;
	/* Aliases stay together. */
	if (w->pending.size - w->block >= USUAL_BLOCK_SIZE && offset != w->last_offset) {
		add_entry(w, offset, 'd', "");
		next_block(w, BLOCK_SYMBOLS);
	}
	add_entry(w, offset, type, name);
}

int symfile_finish(struct symfile_writer *w, int result)
{
	next_block(w, BLOCK_END);
	buf_add_byte(&w->pending, !w->unsorted);
	block_end(&w->pending, w->block);
	write_pending(w);
	buf_free(&w->pending);
	return kept_finish(&w->file, result);
}

/* The size of the sound blocks that a chunk starts with.  Sets the type of the last. */
static size_t sound_size(const struct buf *chunk, bool has_header, int *last)
{
	struct block_reader blocks = { .data = chunk->data, .fd = -1, .size = chunk->size };
	struct cursor payload;
	size_t size = 0;
	int type;

	if (has_header)
		block_reader_open(&blocks, chunk->data, chunk->size);
	while ((type = block_next(&blocks, &payload)) && !blocks.faults) {
		size = (size_t)blocks.next;
		*last = type;
	}
	return size;
}

/* A chunk at a time, as the collector has little memory. */
static int copy_checked(int from, int to, uint64_t size)
{
	struct buf chunk = { 0 };
	int type = 0, result = buf_reserve(&chunk, CHUNK_SIZE) ? 0 : -ENOMEM;

	for (uint64_t at = 0; result == 0 && type != BLOCK_END; at += chunk.size) {
		chunk.size = (size_t)MIN(size - at, CHUNK_SIZE);
		result = file_read_at(from, chunk.data, chunk.size, at);
		if (result == 0) {
			chunk.size = sound_size(&chunk, at == 0, &type);
			result = chunk.size ? file_write_at(to, chunk.data, chunk.size, at)
					    : -EILSEQ;
		}
	}
	buf_free(&chunk);
	return result;
}

static int copy_list(int from, const char *name, int to, uint64_t room)
{
	struct file_replacement copy;
	struct stat st;
	int fd = file_open_regular(from, name, &st), result = -EDQUOT;

	if (fd < 0)
		return fd;
	if ((uint64_t)st.st_size <= room)
		result = file_replace_begin(&copy, to, path_base(name), SESSION_FILE_MODE);
	if (result == 0)
		result =
			file_replace_finish(&copy, copy_checked(fd, copy.fd, (uint64_t)st.st_size));
	close(fd);
	return result;
}

int symfile_export(const struct session *s, const struct elfid *id, int to)
{
	return copy_list(s->dir, kept_path(id, KEPT_SYMBOLS).text, to, UINT64_MAX);
}

int symfile_import(const struct session *s, const struct elfid *id, int from)
{
	int dir = session_make_folder(s->dir, SESSION_IMAGES), result;

	if (dir < 0)
		return dir;
	result = copy_list(from, path_base(kept_path(id, KEPT_SYMBOLS).text), dir,
			   kept_room(s, KEPT_SYMBOLS));
	close(dir);
	return result;
}

bool symfile_is_partial(struct cursor contents)
{
	return contents.left && memmem(contents.at, MIN(contents.left, FIRST_ENTRY_END),
				       "@" SYMFILE_PARTIAL, 1 + sizeof(SYMFILE_PARTIAL));
}

bool symfile_has_all(const struct session *s, const struct elfid *id)
{
	uint8_t start[FIRST_ENTRY_END];
	struct stat st;
	int fd = file_open_regular(s->dir, kept_path(id, KEPT_SYMBOLS).text, &st);
	ssize_t size = fd < 0 ? -1 : read(fd, start, sizeof(start));

	if (fd >= 0)
		close(fd);
	return size >= 0 && !symfile_is_partial(cursor_over(start, (size_t)size));
}

/* False if the block is malformed.  Sets the offset of its last entry. */
static bool read_block(struct cursor in, uint64_t *offset, symfile_taker *take, void *context)
{
	for (*offset = 0; in.left;) {
		const char *name;
		char type;

		*offset += cursor_varint(&in);
		type = (char)cursor_byte(&in);
		name = cursor_string(&in);
		if (!in.bad)
			take(context, *offset, type, name);
	}
	return !in.bad;
}

bool symfile_read(struct cursor contents, symfile_taker *take, void *context)
{
	struct block_reader blocks;
	struct cursor in;
	uint64_t last;
	int type;

	block_reader_open(&blocks, contents.at, contents.left);
	while ((type = block_next(&blocks, &in)) && type != BLOCK_END)
		if (type == BLOCK_SYMBOLS && !read_block(in, &last, take, context))
			return false;
	return type == BLOCK_END && !blocks.faults;
}

/*
 * Blocks are chosen by where the next one starts, before its checksum has been tried.  If that is
 * wrong, it sends an offset to a block that fails its checksum, or that ends somewhere else.
 */
bool symfile_read_around(struct cursor contents, const uint64_t *offsets, size_t count,
			 symfile_taker *take, void *context)
{
	struct block_reader ahead, here;
	struct cursor in;
	size_t next = 0;
	int type;

	block_reader_open(&ahead, contents.at, contents.left);
	here = ahead;
	type = block_skim(&ahead, &in);
	for (bool is_first = true; type == BLOCK_SYMBOLS; is_first = false) {
		struct block_reader following = ahead;
		size_t first = next;
		uint64_t limit, last;

		type = block_skim(&ahead, &in);
		limit = type == BLOCK_SYMBOLS ? cursor_varint(&in) : INT64_MAX;
		while (next < count && (int64_t)offsets[next] < (int64_t)limit)
			next++;
		if ((is_first || next > first) &&
		    (block_next(&here, &in) != BLOCK_SYMBOLS || here.faults ||
		     !read_block(in, &last, take, context) ||
		     (type == BLOCK_SYMBOLS && last != limit)))
			return false;
		here = following;
	}
	return block_next(&here, &in) == BLOCK_END && !here.faults && cursor_byte(&in);
}
