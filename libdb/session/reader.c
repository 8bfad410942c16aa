/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libdb/session/reader.h"

#include "libdb/format/commit.h"
#include "libutil/os/file.h"
#include "libutil/os/path.h"

/* One sentence for each file.  An offset of UINT64_MAX is left out. */
static int note_damage(struct db_snapshot *s, struct db_file *file, const char *what,
		       uint64_t offset)
{
	struct buf text = { 0 };

	if (file->damaged)
		return 0;
	file->damaged = true;
	buf_printf(&text, "%s/%s %s", s->path, commit_file_name(&file->entry).text, what);
	if (offset != UINT64_MAX)
		buf_printf(&text, " at byte %" PRIu64, offset);
	return strlist_take(&s->damage, buf_take(&text)) ? 0 : -ENOMEM;
}

bool db_snapshot_is_stale(const struct db_snapshot *s)
{
	return s->commit >= 0 && !file_is_at(s->commit, s->dir, COMMIT_NAME);
}

/* Whether the latest commit lists the file too, so that it is missing and not merely compacted. */
static bool is_still_listed(const struct db_snapshot *s, const struct commit_file *entry)
{
	struct errmsg ignored;
	struct commit now;
	bool found = false;

	commit_read(s->dir, s->path, &now, &ignored);
	for (size_t i = 0; i < now.file_count; i++)
		found |= now.files[i].key == entry->key &&
			 now.files[i].generation == entry->generation;
	commit_free(&now);
	return found;
}

static int note_unreadable(struct db_snapshot *s, struct db_file *file, int error)
{
	char what[128];

	if (errmsg_is_shortage(error))
		return error;
	if (error == -ENOENT && db_snapshot_is_stale(s) && !is_still_listed(s, &file->entry))
		return -ESTALE;
	snprintf(what, sizeof(what), "cannot be read (%s)", strerror(-error));
	return note_damage(s, file,
			   error == -ENOENT || error == -EINVAL || error == -EISDIR ? "is missing"
										    : what,
			   UINT64_MAX);
}

static int take_blocks(struct db_snapshot *s, struct db_file *file, struct block_reader *blocks,
		       db_block_taker *take, void *context)
{
	struct cursor payload;
	int result = 0, type;

	while (result == 0 && (type = block_next(blocks, &payload))) {
		result = take(context, type, payload);
		if (result == -EILSEQ)
			result = note_damage(s, file, "has a block that makes no sense, ending",
					     blocks->next);
	}
	if (result >= 0 && blocks->error)
		return note_unreadable(s, file, blocks->error);
	if (result >= 0 && blocks->faults)
		return note_damage(s, file, "is damaged", blocks->first_fault);
	return MIN(result, 0);
}

static int scan(struct db_snapshot *s, struct db_file *file, db_block_taker *take, void *context)
{
	struct block_reader blocks;
	struct stat st;
	int fd = file_open_regular(s->dir, commit_file_name(&file->entry).text, &st), result = 0;
	uint64_t length = file->entry.length;

	if (fd < 0)
		return note_unreadable(s, file, fd);
	if (!block_reader_open_file(&blocks, fd, MIN((uint64_t)st.st_size, length)))
		result = note_damage(s, file, "is in a newer format", UINT64_MAX);
	else if (blocks.size < length && length != UINT64_MAX)
		result = note_damage(s, file, "is cut short", blocks.size);
	blocks.filter = s->filter;
	if (result == 0)
		result = take_blocks(s, file, &blocks, take, context);
	block_reader_close(&blocks);
	return result;
}

static int explain(const struct db_snapshot *s, int result, struct errmsg *err)
{
	if (result == -ESTALE)
		return errmsg_set(err, result,
				  "%s is replaced faster than it can be read; reset it less often",
				  s->path);
	return result < 0 ? errmsg_file(err, result, "cannot read the session in %s", s->path) : 0;
}

int db_snapshot_scan(struct db_snapshot *s, struct db_file *file, db_block_taker *take,
		     void *context, struct errmsg *err)
{
	return explain(s, scan(s, file, take, context), err);
}

static int take_run(struct db_snapshot *s, struct cursor payload)
{
	struct buf record = { 0 };
	int result = -ENOMEM;

	buf_add(&record, payload.at, payload.left);
	if (!record.failed && ARRAY_RESERVE(s->runs, s->run_count) &&
	    ARRAY_RESERVE(s->run_records, s->run_count))
		result =
			db_run_decode(&s->runs[s->run_count], cursor_over(record.data, record.size))
				? 0
				: -EILSEQ;
	if (result == 0)
		s->run_records[s->run_count++] = record;
	else
		buf_free(&record);
	return result;
}

static int take_journal_block(void *context, int type, struct cursor payload)
{
	struct db_snapshot *s = context;

	if (type != BLOCK_WINDOW)
		return type == BLOCK_RUN ? take_run(s, payload) : 0;
	if (!ARRAY_RESERVE(s->windows, s->window_count))
		return -ENOMEM;
	if (!db_window_decode(&s->windows[s->window_count], payload))
		return -EILSEQ;
	s->windows[s->window_count++].run = (uint32_t)s->run_count - 1;
	return 0;
}

static int take_image_block(void *context, int type, struct cursor payload)
{
	struct db_file *file = context;
	struct db_image image;

	if (type != BLOCK_IMAGE)
		return 0;
	buf_clear(&file->record);
	buf_add(&file->record, payload.at, payload.left);
	if (file->record.failed)
		return -ENOMEM;
	if (!db_image_decode(&image, cursor_over(file->record.data, file->record.size)))
		return -EILSEQ;
	file->image = image;
	return 1;
}

/* Where a file was being rewritten, only its older generation is sure to be whole. */
static void add_found(struct commit *commit, struct commit_file found)
{
	struct commit_file *next = &commit->files[commit->file_count];

	if (!commit->file_count || next[-1].key != found.key)
		commit->files[commit->file_count++] = found;
	else if (found.generation < next[-1].generation)
		next[-1] = found;
}

/* Stands in for a damaged commit record with every file that is there. */
static int salvage(struct db_snapshot *s, struct commit *commit, const struct errmsg *why)
{
	struct strlist names = { 0 };
	struct buf text = { 0 };
	int result = file_list(s->dir, ".", &names);

	strlist_sort(&names);
	for (size_t i = 0; result == 0 && i < names.count; i++) {
		struct commit_file found;

		if (!ARRAY_RESERVE(commit->files, commit->file_count))
			result = -ENOMEM;
		else if (commit_parse_name(names.items[i], &found))
			add_found(commit, found);
	}
	strlist_free(&names);
	buf_printf(&text, "%s, so samples of an unfinished flush may be included", why->text);
	return strlist_take(&s->damage, buf_take(&text)) ? result : -ENOMEM;
}

static int compare_windows(const void *left, const void *right)
{
	return COMPARE(((const struct db_window *)left)->stamp.last_window,
		       ((const struct db_window *)right)->stamp.last_window);
}

static int read_files(struct db_snapshot *s, const struct commit *commit, bool images)
{
	/* What remains if the block that describes the image is lost. */
	static const struct db_image nameless = {
		.name = "[damaged]", .symbols = "", .version = "", .sections = ""
	};
	int result = 0;

	s->files = calloc(commit->file_count + 1, sizeof(*s->files));
	s->by_key = calloc(2 * commit->file_count + 1, sizeof(*s->by_key));
	if (!s->files || !s->by_key)
		return -ENOMEM;
	while (result == 0 && s->file_count < commit->file_count) {
		struct db_file *file = &s->files[s->file_count];

		*file = (struct db_file){ .entry = commit->files[s->file_count++],
					  .image = nameless };
		s->by_key[file - s->files] = (uint32_t)(file - s->files);
		s->bytes += file->entry.length;
		if (file->entry.key == COMMIT_JOURNAL_KEY)
			result = scan(s, file, take_journal_block, s);
		else if (images && db_file_is_image(file))
			result = scan(s, file, take_image_block, file);
	}
	ARRAY_SORT_INDEXES(s->by_key, s->file_count, s->files, entry.key);
	array_sort(s->windows, s->window_count, sizeof(*s->windows), compare_windows);
	return result;
}

static int open_once(struct db_snapshot *s, const char *path, bool images, struct errmsg *err)
{
	struct commit commit;
	bool salvaged;
	int result;

	*s = (struct db_snapshot){ .path = strdup(path), .dir = -1, .commit = -1 };
	if (!s->path)
		return errmsg_nomem(err);
	s->dir = path_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, 0);
	if (s->dir < 0)
		return s->dir == -ENOENT
			       ? 0
			       : errmsg_file(err, s->dir, "cannot open the session %s", path);
	s->commit = path_open(s->dir, COMMIT_NAME, O_PATH | O_NONBLOCK, 0);
	result = commit_read(s->dir, path, &commit, err);
	salvaged = result == -EILSEQ;
	if (result == -ENOENT)
		return file_is_at(s->dir, AT_FDCWD, path) ? 0 : explain(s, -ESTALE, err);
	if (result < 0 && !salvaged)
		return result;

	s->committed = true;
	s->flush = commit.flush;
	s->totals = commit.totals;
	result = salvaged ? salvage(s, &commit, err) : 0;
	if (result == 0)
		result = read_files(s, &commit, images);
	for (size_t i = 0; salvaged && i < s->window_count; i++)
		stats_add(&s->totals, &s->windows[i].stats);
	commit_free(&commit);
	return explain(s, s->commit == -ENOENT ? -ESTALE : result, err);
}

int db_snapshot_open(struct db_snapshot *s, const char *path, bool images, struct errmsg *err)
{
	int result;

	for (int attempt = 1;
	     (result = open_once(s, path, images, err)) == -ESTALE && attempt < DB_READ_ATTEMPTS;
	     attempt++)
		db_snapshot_close(s);
	return result;
}

const struct db_file *db_snapshot_find(const struct db_snapshot *s, uint64_t key)
{
	size_t low = 0;

	for (size_t high = s->file_count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (s->files[s->by_key[middle]].entry.key < key)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < s->file_count && s->files[s->by_key[low]].entry.key == key; low++)
		if (s->files[s->by_key[low]].record.size)
			return &s->files[s->by_key[low]];
	return NULL;
}

struct db_span *db_snapshot_spans(const struct db_snapshot *s)
{
	struct db_span *spans = calloc(s->window_count + 1, sizeof(*spans));

	for (size_t i = 0; spans && i < s->window_count; i++) {
		uint32_t run = s->windows[i].run;

		spans[i] = db_span_of(&s->windows[i],
				      run < s->run_count ? s->runs[run].boot_id : "", run);
	}
	if (spans)
		db_spans_repair(spans, s->window_count);
	return spans;
}

void db_snapshot_close(struct db_snapshot *s)
{
	for (size_t i = 0; i < s->file_count; i++)
		buf_free(&s->files[i].record);
	for (size_t i = 0; i < s->run_count; i++)
		buf_free(&s->run_records[i]);
	if (s->dir >= 0)
		close(s->dir);
	if (s->commit >= 0)
		close(s->commit);
	free(s->path);
	free(s->files);
	free(s->by_key);
	free(s->runs);
	free(s->run_records);
	free(s->windows);
	strlist_free(&s->damage);
	*s = (struct db_snapshot){ .dir = -1, .commit = -1 };
}
