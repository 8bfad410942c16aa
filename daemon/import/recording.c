/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/import/recording.h"

#include <sys/utsname.h>

#include "daemon/import/queue.h"
#include "libutil/os/clock.h"
#include "libutil/os/file.h"
#include "libutil/os/path.h"

/* Completes a message of the readers', which is about the file but does not name it. */
static int name_file(const struct recording *r, int result, struct errmsg *err)
{
	return errmsg_set(err, result, "%s %s%s", r->name, err->text,
			  result == -EILSEQ ? "; copy it again, or record again" : "");
}

/* Returns the descriptor of the copy, or -errno.  Stops early at what is surely not perf's. */
static int spool(int from, int dir)
{
	int copy = path_open(dir, ".", O_RDWR | O_TMPFILE, 0600), result = 0;
	char piece[1 << 16];
	uint64_t copied = 0;
	ssize_t size;

	/* Not every file system has nameless files. */
	if (copy == -EOPNOTSUPP)
		copy = path_open(AT_FDCWD, P_tmpdir, O_RDWR | O_TMPFILE, 0600);
	while (copy >= 0 && result == 0 && (size = read(from, piece, sizeof(piece)))) {
		result = size < 0 ? -errno : file_write_at(copy, piece, (size_t)size, copied);
		if (result < 0 || (!copied && *piece != 'P' && *piece != '2'))
			break;
		copied += (uint64_t)size;
	}
	if (result < 0)
		close(copy);
	return result < 0 ? result : copy;
}

/* Takes over fd, which may be an error. */
static int add_stream(struct recording *r, int fd, struct stat *st)
{
	if (fd < 0)
		return fd;
	if (fstat(fd, st) < 0 || !ARRAY_RESERVE(r->streams, r->stream_count)) {
		close(fd);
		return -ENOMEM;
	}
	r->streams[r->stream_count] = (struct stream){
		.fd = fd,
		.big_endian = r->stream_count && r->streams->big_endian,
		.end = (uint64_t)st->st_size,
	};
	r->stream_count++;
	return 0;
}

static int add_numbered_streams(struct recording *r, int folder, struct errmsg *err)
{
	for (unsigned i = 0; i <= RECORDING_MAX_FILES; i++) {
		struct stat st;
		char name[16];
		int result;

		snprintf(name, sizeof(name), "data.%u", i);
		result = add_stream(r, file_open_regular(folder, name, &st), &st);
		if (result == -ENOENT && i)
			return 0;
		if (result == -ENOTDIR)
			return errmsg_set(err, -EINVAL,
					  "is one file of several; give the folder that has them");
		if (result < 0)
			return errmsg_file(err, result, "has a file %s that cannot be read", name);
	}
	return errmsg_set(err, -E2BIG, "has more than %d files; record with fewer threads",
			  RECORDING_MAX_FILES);
}

/* Sets *st to that of the file with the header. */
static int open_streams(struct recording *r, int given, int spool_dir, struct stat *st,
			struct errmsg *err)
{
	int result;

	if (given < 0 || fstat(given, st) < 0)
		return errmsg_file(err, given < 0 ? given : -errno, "cannot be read");
	if (isatty(given))
		return errmsg_set(err, -EINVAL,
				  "is a terminal; give a file, or pipe perf record -o - into it");
	result = add_stream(r,
			    S_ISDIR(st->st_mode)   ? file_open_regular(given, "data", st)
			    : S_ISREG(st->st_mode) ? dup(given)
						   : spool(given, spool_dir),
			    st);
	if (result == -ENOENT && S_ISDIR(st->st_mode))
		return errmsg_set(err, result,
				  "is a folder with no recording; give what perf record wrote");
	if (result < 0)
		return errmsg_file(err, result, "cannot be read");
	result = header_read(&r->header, r->streams, r->streams->end, err);
	return result == 0 && r->header.has_more_files ? add_numbered_streams(r, given, err)
						       : result;
}

static void count_sample(struct recording *r, const struct perf_record *record)
{
	struct decoded_sample s;
	uint64_t period;
	size_t event;

	if (!decode_sample(&r->header, record, &s))
		return;
	while (decode_next_count(&r->header, &s, &event, &period)) {
		r->totals[event].samples++;
		r->totals[event].periods += period;
	}
	if (s.time) {
		r->first_ns = r->last_ns ? MIN(r->first_ns, s.time) : s.time;
		r->last_ns = MAX(r->last_ns, s.time);
	}
	if (s.cpu != UINT32_MAX)
		r->cpu_limit = MAX(r->cpu_limit, s.cpu + 1);
}

static int scan_stream(struct recording *r, struct stream *stream, struct errmsg *err)
{
	struct perf_record record;
	int result;

	while ((result = stream_next(stream, &record, err)) > 0) {
		if (record.header.type == PERF_RECORD_SAMPLE)
			count_sample(r, &record);
		else if ((result = header_take_record(&r->header, &record, err)) < 0)
			break;
	}
	if (result == -EILSEQ)
		stream_cut(stream);
	stream_rewind(stream);
	if (result != -EILSEQ)
		return result;
	r->damage = *err;
	return 0;
}

static int check_samples(const struct recording *r, struct errmsg *err)
{
	for (size_t i = 0; i < r->header.event_count; i++)
		if (r->totals[i].samples)
			return 0;
	if (*r->damage.text)
		return errmsg_set(err, -EILSEQ, "%s", r->damage.text);
	if (r->header.is_unfinished)
		return errmsg_set(err, -ENODATA,
				  "was not finished, and has no samples yet; end perf record with "
				  "Ctrl-C first, or record again");
	return errmsg_set(err, -ENODATA,
			  "has no samples; give what perf record wrote of a program that ran for "
			  "longer");
}

/* Only "perf record -k" notes the wall clock.  Otherwise the file was finished just after. */
static void find_time_and_host(struct recording *r, const struct stat *st)
{
	const struct header *h = &r->header;
	struct utsname own;

	r->end_wall_ms = (h->wall_ns ? h->wall_ns + r->last_ns - h->clock_ns
				     : (uint64_t)clock_timespec_ns(st->st_mtim)) /
			 NS_PER_MS;
	r->is_local = uname(&own) == 0 && strcmp(h->host, own.nodename) == 0 &&
		      strcmp(h->release, own.release) == 0;
}

int recording_open(struct recording *r, const char *path, int spool_dir, struct errmsg *err)
{
	bool is_input = strcmp(path, "-") == 0;
	int given = is_input ? STDIN_FILENO : path_open(AT_FDCWD, path, O_RDONLY | O_NOCTTY, 0);
	struct stat st = { 0 };
	int result = open_streams(r, given, spool_dir, &st, err);

	r->name = is_input ? "standard input" : path;
	if (given >= 0 && !is_input)
		close(given);
	if (result == 0 && !(r->totals = calloc(HEADER_MAX_EVENTS, sizeof(*r->totals))))
		return errmsg_nomem(err);
	for (size_t i = 0; result == 0 && i < r->stream_count; i++)
		result = scan_stream(r, &r->streams[i], err);
	if (result < 0 || (result = check_samples(r, err)) < 0)
		return name_file(r, result, err);
	for (size_t i = 0; i < intmap_size(&r->header.counter_of_id); i++)
		r->header.counters[i].value = 0;
	find_time_and_host(r, &st);
	return 0;
}

void recording_close(struct recording *r)
{
	for (size_t i = 0; i < r->stream_count; i++) {
		stream_rewind(&r->streams[i]);
		close(r->streams[i].fd);
	}
	free(r->streams);
	free(r->totals);
	header_free(&r->header);
}

struct replay {
	struct recording *recording;
	recording_taker *take;
	void *context;
	struct queue queue;
	uint64_t *latest; /* the time that each stream has reached, or UINT64_MAX at its end */
	uint64_t last_round_ns; /* the latest time before the last round began */
};

static int release(struct replay *p, uint64_t until, size_t bytes_to_keep, struct errmsg *err)
{
	struct queued *next;
	int result = 0;

	while (result == 0 && (next = queue_take(&p->queue, until, bytes_to_keep))) {
		result = p->take(p->context, &next->record,
				 decode_time(&p->recording->header, &next->record), err);
		free(next);
	}
	return result;
}

/*
 * perf copies the buffer of each CPU in turn, and marks the end of each round.  No record after a
 * mark is older than the latest before the mark before that.  A folder's files have no such marks.
 */
static int advance(struct replay *p, size_t index, struct errmsg *err)
{
	struct recording *r = p->recording;
	struct perf_record record;
	int result = stream_next(&r->streams[index], &record, err);
	uint64_t time, last_round_ns = p->last_round_ns;

	if (result <= 0) {
		p->latest[index] = UINT64_MAX;
		return result == 0 || result == -EILSEQ ? 0 : name_file(r, result, err);
	}
	if (record.header.type == RECORD_FINISHED_ROUND && r->stream_count == 1) {
		p->last_round_ns = p->latest[index];
		return release(p, last_round_ns, 0, err);
	}
	if (record.header.type >= RECORD_ATTR)
		return 0;
	time = decode_time(&r->header, &record);
	p->latest[index] = MAX(p->latest[index], time);
	if (!queue_add(&p->queue, &record, time ? time : p->latest[index]))
		return errmsg_nomem(err);
	return release(p, UINT64_MAX, QUEUE_MAX_BYTES, err);
}

int recording_replay(struct recording *r, recording_taker *take, void *context, struct errmsg *err)
{
	struct replay p = { r, take, context, .latest = calloc(r->stream_count, sizeof(uint64_t)) };
	int result = 0;

	if (!p.latest)
		return errmsg_nomem(err);
	while (result == 0) {
		size_t behind = 0;

		for (size_t i = 1; i < r->stream_count; i++)
			behind = p.latest[i] < p.latest[behind] ? i : behind;
		if (p.latest[behind] == UINT64_MAX)
			break;
		result = advance(&p, behind, err);
	}
	if (result == 0)
		result = release(&p, UINT64_MAX, 0, err);
	queue_free(&p.queue);
	free(p.latest);
	return result;
}
