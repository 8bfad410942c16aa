/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libdb/compact/rewrite.h"

#include "libdb/format/pushed.h"
#include "libutil/os/file.h"

/* One pass over the session. */
struct pass {
	struct rewrite_job *job;
	bool writes;
	uint64_t most; /* a file that grows longer than this is not read to its end */

	/* The file in hand. */
	bool damaged, has_image;
	uint64_t key, length;
	struct buf head; /* its header and image, until something follows them */
	struct db_stamp stamp;
	struct merger merger;

	struct intern_set framed; /* the images that stacks refer to */
	bool all_framed;	  /* as far as we know, since some stacks could not be read */
	struct buf expired_image, expired_blocks;
	size_t expired_window; /* the window of... */
	struct merger expired; /* ...what has not been handed to the image DB_EXPIRED yet */
};

static bool is_framed(const struct pass *p, uint64_t key)
{
	return p->all_framed || intern_find(&p->framed, &key, sizeof(key));
}

static int note_frames(struct pass *p)
{
	for (uint32_t i = 0; i < intern_count(&p->merger.stacks.places); i++) {
		uint64_t key = stacks_place(&p->merger.stacks, i).image;

		if (!intern_add(&p->framed, &key, sizeof(key), sizeof(key)))
			return -ENOMEM;
	}
	return 0;
}

/* Adds the head and what has been put after it to the new file. */
static int emit(struct pass *p)
{
	int result = p->head.failed ? -ENOMEM : 0;

	if (result == 0 && p->writes)
		result = db_writer_extend(p->job->writer, p->key, &p->head);
	p->length += p->head.size;
	buf_clear(&p->head);
	return result;
}

static int emit_merged(struct pass *p)
{
	size_t before = p->head.size;
	int result = note_frames(p);

	merger_encode(&p->merger, &p->stamp, &p->head);
	merger_clear(&p->merger);
	return result == 0 && p->head.size != before ? emit(p) : result;
}

static void close_expired(struct pass *p)
{
	merger_encode(&p->expired, &p->job->history.windows[p->expired_window].stamp,
		      &p->expired_blocks);
	merger_clear(&p->expired);
}

static int take_block(struct pass *p, struct db_samples block)
{
	const struct history *h = &p->job->history;
	size_t window = db_spans_find(h->windows, h->count, block.stamp.first_window);
	bool is_fine = window == h->count ||
		       h->windows[window].stamp.last_window < block.stamp.last_window;
	struct db_stamp stamp = is_fine ? block.stamp : h->windows[window].stamp;
	uint32_t flags = window < h->count ? h->windows[window].flags : 0;
	int type = p->key == COMMIT_STACKS_KEY	? BLOCK_STACKS
		   : p->key == COMMIT_CALLS_KEY ? BLOCK_CALLS
						: BLOCK_COUNTS,
	    result = 0;

	if (block.type != type || (type == BLOCK_STACKS && (flags & DB_WINDOW_NO_STACKS)) ||
	    (type == BLOCK_CALLS && (flags & DB_WINDOW_EXPIRED)))
		return 0;
	if (type == BLOCK_COUNTS && (flags & DB_WINDOW_EXPIRED) &&
	    p->key != db_image_key(&p->expired_image)) {
		if (window != p->expired_window)
			close_expired(p);
		p->expired_window = window;
		return merger_add_totals(&p->expired, block);
	}
	if (stamp.first_window != p->stamp.first_window ||
	    merger_bytes(&p->merger) > p->job->memory)
		result = emit_merged(p);
	p->stamp = stamp;
	p->merger.keeps_windows = is_fine;
	return result < 0 ? result
			  : merger_add(&p->merger, block,
				       flags & DB_WINDOW_NO_THREADS ? &p->job->liveness : NULL);
}

/*
 * Opens a file of the session.  Returns 1; 0 if it has to be left as it is; or -errno.  One that is
 * missing reads as empty and damaged.
 */
static int open_blocks(const struct rewrite_job *job, struct commit_file file,
		       struct block_reader *blocks)
{
	struct stat st;
	int fd = db_writer_read(job->writer, &file, &st);

	if (fd == -ENOENT)
		return block_reader_open(blocks, "", 0);
	if (fd < 0)
		return errmsg_is_shortage(fd) ? fd : 0;
	if (!block_reader_open_file(blocks, fd, MIN((uint64_t)st.st_size, file.length))) {
		block_reader_close(blocks);
		return 0;
	}
	blocks->faults += blocks->size < file.length;
	return 1;
}

/* Adds to "damaged".  A read error costs the rest of that file, as it does any reader. */
static int close_blocks(struct block_reader *blocks, bool *damaged)
{
	*damaged |= blocks->faults || blocks->error;
	block_reader_close(blocks);
	return errmsg_is_shortage(blocks->error) ? blocks->error : 0;
}

static int take_blocks(struct pass *p, struct block_reader *blocks)
{
	struct cursor payload;
	int result = 0, type;

	while (result == 0 && p->length <= p->most && (type = block_next(blocks, &payload))) {
		if (type != BLOCK_IMAGE) {
			result = take_block(p, block_open_samples(type, payload));
		} else if (!p->has_image) {
			size_t block = block_begin(&p->head, BLOCK_IMAGE);

			buf_add(&p->head, payload.at, payload.left);
			block_end(&p->head, block);
			p->has_image = true;
		}
		if (result == -EILSEQ) {
			p->damaged = true;
			result = 0;
		}
		db_pause(p->job->pause);
	}
	return result;
}

static int copy_merged(struct pass *p, const struct commit_file *file)
{
	struct block_reader blocks;
	int result = open_blocks(p->job, *file, &blocks), closed;

	p->all_framed |= result == 0 && file->key == COMMIT_STACKS_KEY;
	if (result <= 0)
		return result;
	result = take_blocks(p, &blocks);
	closed = close_blocks(&blocks, &p->damaged);
	if (p->writes)
		db_writer_drop(p->job->writer, file);
	return result < 0 ? result : closed;
}

/* How many files of the session, from this one on, have its key. */
static size_t count_files(const struct commit *session, size_t first)
{
	size_t end = first + 1;

	while (end < session->file_count && session->files[end].key == session->files[first].key)
		end++;
	return end - first;
}

/* Makes one file of all that a key has, and leaves its length in the pass: 0 if it says nothing. */
static int rewrite_key(struct pass *p, const struct commit_file *files, size_t count)
{
	int result = p->writes ? db_writer_restart(p->job->writer, files->key) : 0;

	p->key = files->key;
	p->length = 0;
	p->damaged = p->has_image = false;
	buf_clear(&p->head);
	block_add_file_header(&p->head, DB_VERSION);
	if (result == 0 && p->key == COMMIT_JOURNAL_KEY) {
		history_encode(&p->job->history, &p->head);
		p->damaged = p->job->history.damaged;
		result = emit(p);
		for (size_t i = 0; p->writes && i < count; i++)
			db_writer_drop(p->job->writer, &files[i]);
	}
	for (size_t i = 0; result == 0 && p->key != COMMIT_JOURNAL_KEY && i < count; i++)
		result = copy_merged(p, &files[i]);
	if (result == 0)
		result = emit_merged(p);
	if (result == 0 && (p->damaged || (p->has_image && is_framed(p, p->key))))
		result = emit(p);
	if (result == 0 && p->damaged && p->writes)
		db_writer_mark_damaged(p->job->writer, p->key);
	p->length += p->damaged;
	return result;
}

/* Samples that expire leave their images and come to DB_EXPIRED in one commit. */
static int commit_batch(struct pass *p)
{
	struct errmsg ignored;
	int result = 0;

	close_expired(p);
	if (p->expired_blocks.size || p->expired_blocks.failed)
		result = db_writer_append(p->job->writer, &p->expired_image, &p->expired_blocks,
					  &ignored);
	buf_clear(&p->expired_blocks);
	return result < 0 ? result : db_writer_commit_rewrite(p->job->writer, p->job->pause);
}

static int begin_pass(struct pass *p, struct rewrite_job *job, bool writes)
{
	*p = (struct pass){ .job = job, .writes = writes, .most = UINT64_MAX };
	db_image_encode(&(struct db_image){ .kind = DB_IMAGE_UNKNOWN, .name = DB_EXPIRED },
			&p->expired_image);
	return p->expired_image.failed ? -ENOMEM : 0;
}

static void end_pass(struct pass *p)
{
	intern_clear(&p->framed);
	merger_clear(&p->merger);
	merger_clear(&p->expired);
	buf_free(&p->expired_image);
	buf_free(&p->expired_blocks);
	buf_free(&p->head);
}

int rewrite_weigh(struct rewrite_job *job, uint64_t limit, struct weight *weight)
{
	struct pass p;
	int result = begin_pass(&p, job, false);

	*weight = (struct weight){ 0 };
	p.most = limit / 2; /* the largest file counts twice */
	for (size_t i = 0, count;
	     result == 0 && i < job->session.file_count && weight->all + weight->largest <= limit;
	     i += count) {
		count = count_files(&job->session, i);
		result = rewrite_key(&p, &job->session.files[i], count);
		job->lengths[i] = p.length;
		weight_add(weight, p.length, job->unit);
	}
	close_expired(&p);
	weight_add(weight, p.expired_blocks.size, job->unit);
	end_pass(&p);
	return result;
}

int rewrite_commit(struct rewrite_job *job)
{
	struct weight pending = { 0 };
	struct pass p;
	int result = begin_pass(&p, job, true);

	for (size_t i = 0, count; result == 0 && i < job->session.file_count; i += count) {
		const struct commit_file *files = &job->session.files[i];

		count = count_files(&job->session, i);

		/* The stacks have to be read in any case, for the images that they need. */
		if (count == 1 && job->lengths[i] == files->length &&
		    files->key > COMMIT_STACKS_KEY)
			continue;
		if (pending.all && pending.all + job->lengths[i] > job->batch) {
			result = commit_batch(&p);
			pending.all = 0;
		}
		if (result == 0)
			result = rewrite_key(&p, files, count);
		weight_add(&pending, p.length, job->unit);
	}
	if (result == 0)
		result = commit_batch(&p);
	end_pass(&p);
	return result;
}

/* One that cannot be opened is given up like one that is missing: it holds no samples. */
static int read_journal(struct rewrite_job *job, const struct commit_file *file)
{
	struct block_reader blocks;
	struct cursor payload;
	int result = open_blocks(job, *file, &blocks), type;

	job->history.damaged |= result == 0;
	if (result <= 0)
		return result;
	while ((type = block_next(&blocks, &payload)))
		history_add(&job->history, type, payload);
	return close_blocks(&blocks, &job->history.damaged);
}

int rewrite_begin(struct rewrite_job *job)
{
	struct commit *session = &job->session;
	int result = db_writer_list(job->writer, session);

	job->lengths = calloc(session->file_count + 1, sizeof(*job->lengths));
	for (size_t i = 0;
	     result == 0 && i < session->file_count && session->files[i].key == COMMIT_JOURNAL_KEY;
	     i++)
		result = read_journal(job, &session->files[i]);
	if (result == 0 && (!history_finish(&job->history) || !job->lengths))
		return -ENOMEM;
	if (FULL_BUILD && result == 0)
		pushed_flag_edges(db_writer_session(job->writer)->dir, job->history.old,
				  job->history.old_count, HISTORY_EDGE);
	return result;
}

void rewrite_end(struct rewrite_job *job)
{
	history_free(&job->history);
	commit_free(&job->session);
	free(job->lengths);
}
