/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/commands/push/worker.h"

#include <sys/mman.h>
#include <sys/wait.h>

#include "libutil/os/file.h"
#include "libutil/os/lines.h"
#include "report/base/memory.h"
#include "report/commands/push/pyroscope.h"

#define MOST_REMEMBERED 10000

/* The child's exit status.  Its file has the requests, or else the text of the error. */
enum outcome {
	ENCODED,
	FAILED,
	EMPTY = 10,
	STALE,
};

/* Adds a time limit.  The extra half millisecond keeps the parser from rounding it down. */
static void limit_time(struct query *q, const char *tag, uint64_t ms)
{
	memory_need(strlist_add(&q->words, memory_intern_printf("%s:@%" PRIu64 ".%03u5", tag,
								ms / 1000, (unsigned)(ms % 1000))));
}

/* The child.  Writes the requests or an error to "out", and exits without freeing anything. */
static _Noreturn void work(struct worker *w, uint64_t after_ms, const struct db_stamp *stamp,
			   int out)
{
	struct profile profile = { 0 };
	struct buf text = { 0 };
	struct errmsg err;
	int result;

	if (after_ms)
		limit_time(w->query, "since", after_ms);
	limit_time(w->query, "until", stamp->end_ms);
	result = query_load(w->query, pprof_format.needs, &profile, &err);
	if ((result == 0 || result == -ENODATA) && profile.meta.end_ms != stamp->end_ms)
		_exit(STALE);
	if (result == 0)
		pyroscope_encode(&text, &profile, w->view);
	else
		buf_add_text(&text, err.text);
	memory_need(!text.failed && file_write_at(out, text.data, text.size, 0) == 0);
	_exit(result == 0 ? ENCODED : result == -ENODATA ? EMPTY : FAILED);
}

/* Closes the file. */
static void pass_on_warnings(struct worker *w, int log)
{
	struct lines lines;
	const char *line;

	lseek(log, 0, SEEK_SET);
	lines_open(&lines, log);
	while ((line = lines_next(&lines))) {
		if (intern_find(&w->logged, line, strlen(line) + 1))
			continue;
		if (intern_count(&w->logged) == MOST_REMEMBERED)
			intern_clear(&w->logged);
		intern_add(&w->logged, line, strlen(line) + 1, strlen(line) + 1);
		fprintf(stderr, "%s\n", line);
	}
	lines_close(&lines);
}

static int take_outcome(int status, int from, struct buf *requests, struct errmsg *err)
{
	size_t size = (size_t)MAX(lseek(from, 0, SEEK_END), 0);
	int outcome = WIFEXITED(status) ? WEXITSTATUS(status) : FAILED;

	memory_need(buf_reserve(requests, size) &&
		    file_read_at(from, requests->data, size, 0) == 0);
	requests->size = size;
	if (outcome == ENCODED)
		return 0;
	errmsg_set(err, 0, "%s",
		   size && WIFEXITED(status) ? buf_text(requests)
					     : "a window could not be read; try it as a report");
	buf_clear(requests);
	return outcome == EMPTY ? -ENODATA : outcome == STALE ? -ESTALE : -EIO;
}

int worker_encode(struct worker *w, uint64_t after_ms, const struct db_stamp *stamp,
		  struct buf *requests, struct errmsg *err)
{
	int out = memfd_create("requests", MFD_CLOEXEC),
	    log = memfd_create("warnings", MFD_CLOEXEC);
	pid_t child = out < 0 || log < 0 ? -1 : fork();
	int status = 0, result;

	if (child == 0) {
		dup2(log, STDERR_FILENO);
		work(w, after_ms, stamp, out);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		result = errmsg_file(err, -errno, "cannot start a process to read the session");
	else
		result = take_outcome(status, out, requests, err);
	if (log >= 0)
		pass_on_warnings(w, log);
	if (out >= 0)
		close(out);
	return result;
}

void worker_free(struct worker *w)
{
	intern_clear(&w->logged);
}
