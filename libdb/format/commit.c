/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libdb/format/commit.h"

#include "libdb/format/block.h"
#include "libdb/format/layout.h"
#include "libutil/os/file.h"

#define MAX_COMMIT_SIZE (64 << 20)

struct commit_name commit_file_name(const struct commit_file *file)
{
	struct commit_name name;

	snprintf(name.text, sizeof(name.text), "%016" PRIx64 ".%" PRIu32, file->key,
		 file->generation);
	return name;
}

bool commit_parse_name(const char *name, struct commit_file *file)
{
	char *end;

	file->length = UINT64_MAX;
	file->key = strtoull(name, &end, 16);
	if (*end != '.')
		return false;
	file->generation = (uint32_t)strtoul(end + 1, NULL, 10);
	return strcmp(name, commit_file_name(file).text) == 0;
}

static int decode(struct commit *commit, struct cursor in)
{
	commit->flush = cursor_varint(&in);
	stats_decode(&commit->totals, &in);
	for (uint64_t left = cursor_varint(&in); left && !in.bad; left--) {
		struct commit_file *file;

		if (!ARRAY_RESERVE(commit->files, commit->file_count))
			return -ENOMEM;
		file = &commit->files[commit->file_count++];
		file->key = cursor_le64(&in);
		file->generation = cursor_varint32(&in);
		file->length = cursor_varint(&in);
	}
	return in.bad ? -EILSEQ : 0;
}

int commit_read(int dir, const char *where, struct commit *commit, struct errmsg *err)
{
	struct block_reader blocks = { 0 };
	struct buf data = { 0 };
	struct cursor payload;
	int result = file_read(dir, COMMIT_NAME, MAX_COMMIT_SIZE, &data);

	*commit = (struct commit){ 0 };
	if (result == 0 && !block_reader_open(&blocks, data.data, data.size))
		result = -EPROTONOSUPPORT;
	if (result == 0)
		result = block_next(&blocks, &payload) == BLOCK_COMMIT && !blocks.faults
				 ? decode(commit, payload)
				 : -EILSEQ;
	buf_free(&data);
	if (result == 0 || result == -ENOENT)
		return result;
	commit_free(commit);
	if (result == -EPROTONOSUPPORT && (uint16_t)blocks.version <= DB_VERSION)
		return errmsg_set(
			err, result,
			"%s needs features of its format that this Tally lacks; use a newer Tally",
			where);
	if (result == -EPROTONOSUPPORT)
		return errmsg_set(err, result,
				  "%s is in format version %" PRIu32
				  ", and this Tally knows versions up to %d; use a newer Tally",
				  where, blocks.version & UINT16_MAX, DB_VERSION);
	if (result == -EILSEQ)
		return errmsg_set(err, result, "%s/" COMMIT_NAME " is damaged", where);
	return errmsg_file(err, result, "cannot read %s/" COMMIT_NAME, where);
}

static int compare_files(const void *left, const void *right)
{
	const struct commit_file *a = left, *b = right;

	return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->generation, b->generation);
}

void commit_sort(struct commit *commit)
{
	array_sort(commit->files, commit->file_count, sizeof(*commit->files), compare_files);
}

void commit_encode(const struct commit *commit, struct buf *out)
{
	size_t block;

	block_add_file_header(out, DB_VERSION);
	block = block_begin(out, BLOCK_COMMIT);
	buf_add_varint(out, commit->flush);
	stats_encode(&commit->totals, out);
	buf_add_varint(out, commit->file_count);
	for (size_t i = 0; i < commit->file_count; i++) {
		buf_add_le64(out, commit->files[i].key);
		buf_add_varint(out, commit->files[i].generation);
		buf_add_varint(out, commit->files[i].length);
	}
	block_end(out, block);
}

int commit_write(int dir, const struct commit *commit)
{
	struct buf out = { 0 };
	int result;

	commit_encode(commit, &out);
	result = file_replace(dir, COMMIT_NAME, &out, SESSION_FILE_MODE);
	buf_free(&out);
	return result;
}

void commit_free(struct commit *commit)
{
	free(commit->files);
	*commit = (struct commit){ 0 };
}
