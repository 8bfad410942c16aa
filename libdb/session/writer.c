/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libdb/session/writer.h"

#include "libdb/cache/owned.h"
#include "libdb/format/block.h"
#include "libdb/format/commit.h"
#include "libutil/os/file.h"
#include "libutil/os/path.h"

#define MAX_NEW_NAMES 16 /* tried for one append */
#define SYNC_COST 256	 /* about what a flash file system writes of its own for a file that grew */

struct sample_file {
	struct hnode node;
	struct commit_file entry; /* its length takes in all that has been appended */
	uint64_t checkpoint;	  /* the length that a rollback returns to */
	struct list dirty;	  /* while it has uncommitted blocks */
	struct list open;	  /* while fd is valid */
	int fd;
	bool dropped; /* it has been rewritten, and goes at the next commit */
};

struct db_writer {
	struct session *session;
	int dir; /* -1 until there is something to write */
	uint64_t flush;
	uint64_t written;
	struct stats totals;
	bool run_recorded;
	bool names_changed; /* since the directory was synced */
	bool spoiled;	    /* a sync has failed, so what was written may be anywhere */

	struct htable files;
	struct list dirty;
	struct list open; /* least recently used first */
	size_t open_count, max_open;
};

/* The key's file of the highest generation, up to the given one. */
static struct sample_file *find_generation(const struct db_writer *w, uint64_t key, uint32_t most)
{
	struct sample_file *found = NULL;

	htable_for_each_match(node, &w->files, key) {
		struct sample_file *file = container_of(node, struct sample_file, node);

		if (file->entry.key == key && file->entry.generation <= most &&
		    (!found || file->entry.generation > found->entry.generation))
			found = file;
	}
	return found;
}

static struct sample_file *find_file(const struct db_writer *w, uint64_t key)
{
	return find_generation(w, key, UINT32_MAX);
}

static struct sample_file *add_file(struct db_writer *w, struct commit_file entry)
{
	struct sample_file *file = malloc(sizeof(*file));

	if (!file)
		return NULL;
	*file = (struct sample_file){ .entry = entry, .checkpoint = entry.length, .fd = -1 };
	list_init(&file->dirty);
	list_init(&file->open);
	htable_insert(&w->files, &file->node, entry.key);
	return file;
}

static void close_file(struct db_writer *w, struct sample_file *file)
{
	assert(file->fd >= 0 && w->open_count);
	list_remove(&file->open);
	close(file->fd);
	file->fd = -1;
	w->open_count--;
}

static void close_oldest(struct db_writer *w)
{
	close_file(w, container_of(w->open.next, struct sample_file, open));
}

static struct sample_file *add_generation(struct db_writer *w, uint64_t key)
{
	const struct sample_file *last = find_file(w, key);

	return add_file(w, (struct commit_file){ key, last ? last->entry.generation + 1 : 0, 0 });
}

/* Whether an error in opening a file is that file's own, so that another name would do. */
static bool is_files_fault(int error)
{
	return error == -ENOENT || error == -EACCES || error == -EPERM || error == -EISDIR ||
	       error == -ELOOP || error == -ENXIO || error == -EEXIST || error == -EUCLEAN;
}

static int make_dir(struct db_writer *w)
{
	int samples = session_make_folder(w->session->dir, SESSION_SAMPLES), dir;

	if (samples < 0)
		return samples;
	dir = session_make_folder(samples, SESSION_CURRENT);
	close(samples);
	w->dir = MAX(dir, -1);
	return MIN(dir, 0);
}

static int open_named(struct db_writer *w, const struct sample_file *file)
{
	const int flags = O_WRONLY | O_NOFOLLOW | O_NONBLOCK;
	struct commit_name name = commit_file_name(&file->entry);
	int fd = path_open(w->dir, name.text, flags | (file->entry.length ? 0 : O_CREAT | O_EXCL),
			   SESSION_FILE_MODE);

	/* Left by a flush that failed. */
	if (fd == -EEXIST && owned_session_file(w->dir, name.text, NULL))
		fd = path_open(w->dir, name.text, flags, 0);
	return fd;
}

static int open_file(struct db_writer *w, struct sample_file *file)
{
	int fd;

	if (file->fd >= 0) {
		list_move_last(&w->open, &file->open);
		return 0;
	}
	if (w->dir < 0 && (fd = make_dir(w)) < 0)
		return fd;
	if (w->open_count >= w->max_open)
		close_oldest(w);
	while ((fd = open_named(w, file)) < 0) {
		if ((fd != -EMFILE && fd != -ENFILE) || !w->open_count)
			return fd;
		close_oldest(w);
	}
	file->fd = fd;
	list_append(&w->open, &file->open);
	w->open_count++;
	assert(w->open_count <= w->max_open);
	return 0;
}

/* Finds and opens the file that the key's blocks go to. */
static int open_key(struct db_writer *w, uint64_t key, struct sample_file **out)
{
	struct sample_file *file = find_file(w, key);
	int result;

	if (file && file->fd >= 0 &&
	    !file_is_at(file->fd, w->dir, commit_file_name(&file->entry).text))
		close_file(w, file);
	result = file ? open_file(w, file) : -ENOENT;
	for (int tries = 0; is_files_fault(result) && tries < MAX_NEW_NAMES; tries++) {
		/* If no file can be made at all, the fault is the folder's. */
		if (file && !file->entry.length && result != -EEXIST)
			break;
		file = add_generation(w, key);
		result = file ? open_file(w, file) : -ENOMEM;
	}
	*out = file;
	return result;
}

static int write_more(struct db_writer *w, struct sample_file *file, const struct buf *data)
{
	int result = data->failed
			     ? -ENOMEM
			     : file_write_at(file->fd, data->data, data->size, file->entry.length);

	if (result < 0)
		return result;
	file->entry.length += data->size;
	w->written += data->size + (list_empty(&file->dirty) ? SYNC_COST : 0);
	list_move_last(&w->dirty, &file->dirty);
	return 0;
}

/* A file begins by saying what it is.  One that has been cut short says so again. */
static int write_file_header(struct db_writer *w, struct sample_file *file, const struct buf *image)
{
	struct buf head = { 0 };
	struct stat st;
	int result;

	if (!file->entry.length)
		block_add_file_header(&head, DB_VERSION);
	else if (fstat(file->fd, &st) < 0 || (uint64_t)st.st_size >= file->entry.length)
		return 0;
	if (image) {
		size_t block = block_begin(&head, BLOCK_IMAGE);

		buf_add(&head, image->data, image->size);
		block_end(&head, block);
	}
	w->names_changed = true;
	result = write_more(w, file, &head);
	buf_free(&head);
	return result;
}

static int append(struct db_writer *w, uint64_t key, const struct buf *image,
		  const struct buf *blocks)
{
	struct sample_file *file;
	int result = open_key(w, key, &file);

	if (result == 0)
		result = write_file_header(w, file, image);
	return result < 0 ? result : write_more(w, file, blocks);
}

static int explain(const struct db_writer *w, int result, struct errmsg *err)
{
	return result < 0 ? errmsg_file(err, result, "cannot write samples to %s", w->session->path)
			  : 0;
}

int db_writer_append(struct db_writer *w, const struct buf *image, const struct buf *blocks,
		     struct errmsg *err)
{
	const struct sample_file *file = find_file(w, db_image_key(image));

	if (!blocks->size && !blocks->failed && file && file->entry.length &&
	    faccessat(w->dir, commit_file_name(&file->entry).text, F_OK, 0) == 0)
		return 0;
	return explain(w, append(w, db_image_key(image), image, blocks), err);
}

int db_writer_append_to(struct db_writer *w, uint64_t key, const struct buf *blocks,
			struct errmsg *err)
{
	return explain(w, append(w, key, NULL, blocks), err);
}

void db_writer_checkpoint(struct db_writer *w)
{
	list_for_each(link, &w->dirty) {
		struct sample_file *file = container_of(link, struct sample_file, dirty);

		file->checkpoint = file->entry.length;
	}
}

void db_writer_rollback(struct db_writer *w)
{
	list_for_each(link, &w->dirty) {
		struct sample_file *file = container_of(link, struct sample_file, dirty);

		assert(file->checkpoint <= file->entry.length);
		file->entry.length = file->checkpoint;
	}
}

static int append_journal(struct db_writer *w, const struct db_run *run,
			  const struct db_window *windows, size_t count)
{
	struct sample_file *file;
	struct buf out = { 0 };
	int result = open_key(w, COMMIT_JOURNAL_KEY, &file);
	size_t block;

	if (result < 0)
		return result;
	if (!w->run_recorded || !file->entry.length) {
		block = block_begin(&out, BLOCK_RUN);
		db_run_encode(run, &out);
		block_end(&out, block);
	}
	for (size_t i = 0; i < count; i++) {
		block = block_begin(&out, BLOCK_WINDOW);
		db_window_encode(&windows[i], &out);
		block_end(&out, block);
	}
	result = append(w, COMMIT_JOURNAL_KEY, NULL, &out);
	buf_free(&out);
	return result;
}

static int start_writeback(int fd)
{
	/* Only a hint: it lets one journal commit of the file system serve all of our files. */
	sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	return 0;
}

static int for_dirty_files(struct db_writer *w, int (*step)(int fd), struct db_pause pause)
{
	list_for_each(link, &w->dirty) {
		struct sample_file *file = container_of(link, struct sample_file, dirty);
		int result = open_file(w, file);

		if (result == 0 && step(file->fd) < 0)
			return -errno;
		/* The record lists a file that has gone meanwhile, so readers will say so. */
		if (result < 0 && result != -ENOENT)
			return result;
		if (pause.call)
			pause.call(pause.context);
	}
	return 0;
}

int db_writer_list(const struct db_writer *w, struct commit *commit)
{
	*commit = (struct commit){ .flush = w->flush, .totals = w->totals };
	commit->files = calloc(w->files.count + 1, sizeof(*commit->files));
	if (!commit->files)
		return -ENOMEM;
	htable_for_each(node, &w->files) {
		const struct sample_file *file = container_of(node, struct sample_file, node);

		if (file->entry.length)
			commit->files[commit->file_count++] = file->entry;
	}
	commit_sort(commit);
	return 0;
}

/* With any windows, this is a new flush. */
static int publish(struct db_writer *w, const struct db_window *windows, size_t count,
		   struct db_pause pause)
{
	struct commit record;
	int result = db_writer_list(w, &record);

	if (result == 0)
		result = for_dirty_files(w, start_writeback, pause);
	if (result < 0) {
		commit_free(&record);
		return result;
	}
	for (size_t i = 0; i < count; i++) {
		assert(windows[i].stamp.first_window == record.flush + 1);
		record.flush = windows[i].stamp.last_window;
		stats_add(&record.totals, &windows[i].stats);
	}
	result = for_dirty_files(w, fdatasync, pause);
	if (result == 0 && w->names_changed)
		result = file_sync_dir(w->dir);
	while (result == 0 && (result = commit_write(w->dir, &record)) == -EMFILE &&
	       w->open_count) {
		close_oldest(w);
		result = 0;
	}
	w->spoiled = result < 0;
	if (result == 0) {
		db_writer_checkpoint(w);
		while (!list_empty(&w->dirty))
			list_pop(&w->dirty);
		w->flush = record.flush;
		w->totals = record.totals;
		w->names_changed = false;
	}
	commit_free(&record);
	return result;
}

int db_writer_commit(struct db_writer *w, const struct db_run *run, const struct db_window *windows,
		     size_t count, struct db_pause pause, struct errmsg *err)
{
	int result = append_journal(w, run, windows, count);

	if (result == 0)
		result = publish(w, windows, count, pause);
	if (result < 0)
		db_writer_rollback(w);
	w->run_recorded |= result == 0;
	return explain(w, result, err);
}

/* Removes the files that have been rewritten, or that a collector did not live to commit. */
static void remove_strays(struct db_writer *w)
{
	struct strlist names = { 0 };

	file_list(w->dir, ".", &names);
	for (size_t i = 0; i < names.count; i++) {
		const struct sample_file *file;
		struct commit_file found;

		if (!commit_parse_name(names.items[i], &found))
			continue;
		file = find_generation(w, found.key, found.generation);
		if (file && file->entry.generation != found.generation)
			file = NULL;
		if (file ? file->dropped || (!file->entry.length &&
					     owned_session_file(w->dir, names.items[i], NULL))
			 : owned_session_file(w->dir, names.items[i], NULL))
			unlinkat(w->dir, names.items[i], 0);
	}
	strlist_free(&names);
}

int db_writer_read(const struct db_writer *w, struct commit_file *file, struct stat *st)
{
	*file = find_generation(w, file->key, file->generation)->entry;
	return file_open_regular(w->dir, commit_file_name(file).text, st);
}

int db_writer_restart(struct db_writer *w, uint64_t key)
{
	w->names_changed = true;
	return add_generation(w, key) ? 0 : -ENOMEM;
}

void db_writer_drop(struct db_writer *w, const struct commit_file *entry)
{
	struct sample_file *file = find_generation(w, entry->key, entry->generation);

	assert(file && file != find_file(w, entry->key));
	file->entry.length = 0;
	file->dropped = true;
}

int db_writer_extend(struct db_writer *w, uint64_t key, const struct buf *bytes)
{
	struct sample_file *file;
	int result = open_key(w, key, &file);

	return result < 0 ? result : write_more(w, file, bytes);
}

const struct session *db_writer_session(const struct db_writer *w)
{
	return w->session;
}

void db_writer_mark_damaged(struct db_writer *w, uint64_t key)
{
	find_file(w, key)->entry.length++;
}

int db_writer_commit_rewrite(struct db_writer *w, struct db_pause pause)
{
	int result = publish(w, NULL, 0, pause);
	struct list empty;

	if (result < 0)
		return result;
	remove_strays(w);
	list_init(&empty);
	htable_for_each(node, &w->files) {
		struct sample_file *file = container_of(node, struct sample_file, node);

		if (!file->entry.length)
			list_append(&empty, &file->dirty);
	}
	while (!list_empty(&empty)) {
		struct sample_file *file =
			container_of(list_pop(&empty), struct sample_file, dirty);

		if (file->fd >= 0)
			close_file(w, file);
		htable_remove(&w->files, &file->node);
		free(file);
	}
	return 0;
}

static int recover(struct db_writer *w, struct errmsg *err)
{
	struct commit commit;
	int result = commit_read(w->dir, SESSION_CURRENT_PATH, &commit, err);

	if (result == -EILSEQ && !owned_session_file(w->dir, COMMIT_NAME, NULL))
		return errmsg_set(err, result,
				  "%s/" SESSION_CURRENT_PATH "/" COMMIT_NAME
				  " is not Tally's; move it away",
				  w->session->path);
	if (result == -EILSEQ || result == -EPROTONOSUPPORT)
		return errmsg_set(err, result,
				  "%s: %s; to go on here, set it aside with tallyctl --save=NAME "
				  "or drop it with --reset",
				  w->session->path, err->text);
	if (result < 0 && result != -ENOENT)
		return result;
	result = 0;
	w->flush = commit.flush;
	w->totals = commit.totals;
	for (size_t i = 0; result == 0 && i < commit.file_count; i++)
		if (!add_file(w, commit.files[i]))
			result = errmsg_nomem(err);
	commit_free(&commit);
	/* Until this record is sure to stay, the one before may still need its files. */
	if (result == 0 && (result = explain(w, file_sync_dir(w->dir), err)) == 0)
		remove_strays(w);
	return result;
}

struct db_writer *db_writer_open(struct session *session, size_t max_open, struct errmsg *err)
{
	struct db_writer *w = calloc(1, sizeof(*w));
	int result = 0;

	if (!w) {
		errmsg_nomem(err);
		return NULL;
	}
	w->session = session;
	w->max_open = MAX(max_open, 1);
	list_init(&w->dirty);
	list_init(&w->open);
	w->dir = path_open(session->dir, SESSION_CURRENT_PATH, O_RDONLY | O_DIRECTORY | O_NOFOLLOW,
			   0);
	if (w->dir >= 0)
		result = recover(w, err);
	else if (w->dir != -ENOENT)
		result = explain(w, w->dir, err);
	if (result == 0)
		return w;
	db_writer_close(w);
	return NULL;
}

void db_writer_close(struct db_writer *w)
{
	if (!w)
		return;
	while (w->open_count)
		close_oldest(w);
	if (w->dir >= 0)
		close(w->dir);
	htable_clear(&w->files, htable_free_node);
	free(w);
}

uint64_t db_writer_next_flush(const struct db_writer *w)
{
	return w->flush + 1;
}

const struct stats *db_writer_totals(const struct db_writer *w)
{
	return &w->totals;
}

uint64_t db_writer_written(const struct db_writer *w)
{
	return w->written;
}

size_t db_writer_open_files(const struct db_writer *w)
{
	return w->open_count;
}

bool db_writer_has_run(const struct db_writer *w)
{
	return w->run_recorded;
}

bool db_writer_is_committed(const struct db_writer *w)
{
	return w->flush && list_empty(&w->dirty) && db_writer_is_intact(w);
}

bool db_writer_is_intact(const struct db_writer *w)
{
	if (w->spoiled || w->dir < 0)
		return !w->spoiled;
	return file_is_at(w->dir, w->session->dir, SESSION_CURRENT_PATH) &&
	       (!w->flush || faccessat(w->dir, COMMIT_NAME, F_OK, 0) == 0);
}
