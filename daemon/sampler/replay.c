/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The replay sampler feeds a stream of text, described in tallyd(8), through the real pipeline.  It
 * follows the file as it grows, and stands still while sampling is off.
 */

#include "daemon/sampler/sampler.h"
#include "libutil/base/number.h"
#include "libutil/os/clock.h"
#include "libutil/os/file.h"
#include "libutil/os/lines.h"
#include "libutil/os/log.h"

#define MAX_NUMBERS 6
#define MAX_LINE 8192
#define MAX_SCRIPT_FRAMES 1024
#define MAX_WORDS_SIZE (64 << 10)

struct replay {
	int fd;
	bool on;
	unsigned long line;
	size_t filled; /* of "pending" */

	/* Of the next sample. */
	struct buf kernel, chain, memory;
	struct script_frame *script;
	struct strlist names; /* that the script's frames borrow */
	uint64_t value;
	struct callers callers;
	struct registers registers;

	char pending[MAX_LINE];
};

struct record {
	uint64_t n[MAX_NUMBERS];
	char *text;
	uint64_t time;
};

static void forget_stack(struct replay *replay)
{
	replay->callers = (struct callers){ 0 };
	replay->value = 0;
	buf_free(&replay->kernel);
	buf_free(&replay->chain);
	buf_free(&replay->memory);
	strlist_free(&replay->names);
}

static void play_sample(struct sampler *s, const struct record *r, enum sample_mode mode)
{
	struct replay *replay = s->state;
	struct sample sample = {
		.tgid = (uint32_t)r->n[0],
		.tid = (uint32_t)r->n[1],
		.address = r->n[2],
		.count = r->n[3] ? (uint32_t)MIN(r->n[3], UINT32_MAX) : 1,
		.cpu = (uint32_t)r->n[4],
		.time = r->time,
		.value = replay->value,
		.mode = mode,
	};

	if (r->n[5] >= s->run->event_count) {
		sink_lost(s->sink, STAT_LOST_MALFORMED, sample.count);
		return;
	}
	sample.event = (uint32_t)r->n[5];
	replay->callers.script = replay->script;
	replay->callers.has_user_side = true;
	replay->callers.kernel = (const void *)replay->kernel.data;
	replay->callers.kernel_count = replay->kernel.size / sizeof(uint64_t);
	replay->callers.chain = (const void *)replay->chain.data;
	replay->callers.chain_count = replay->chain.size / sizeof(uint64_t);
	replay->callers.memory = replay->memory.data;
	replay->callers.memory_size = replay->memory.size;
	sample.callers = s->settings->callgraph ? &replay->callers : NULL;
	sink_sample(s->sink, &sample);
	forget_stack(replay);
}

/* The text is a function, a space and a file. */
static bool add_script_frame(struct replay *replay, const struct record *r)
{
	size_t count = replay->callers.script_count;
	char *file, *function;

	if (count == MAX_SCRIPT_FRAMES || !strchr(r->text, ' ') || *r->text == ' ' ||
	    !ARRAY_RESERVE(replay->script, count) || !strlist_add(&replay->names, r->text))
		return false;
	file = replay->names.items[replay->names.count - 1];
	function = strsep(&file, " ");
	replay->script[replay->callers.script_count++] =
		(struct script_frame){ function, file, (uint32_t)r->n[0] };
	return true;
}

/* Adds a list of numbers as words of the given size. */
static bool add_words(struct buf *out, char *text, size_t size)
{
	while (text && *text) {
		uint64_t word;
		uint32_t narrow;

		if (!number_parse(strsep(&text, " "), 0, &word) || out->size >= MAX_WORDS_SIZE)
			return false;
		narrow = (uint32_t)word;
		buf_add(out, size == sizeof(word) ? (const void *)&word : &narrow, size);
	}
	return !out->failed;
}

static bool play_registers(struct replay *replay, const struct record *r)
{
	struct buf words = { 0 };

	if (add_words(&words, r->text, sizeof(uint64_t)) &&
	    arch_take_saved(&replay->registers, arch_find((unsigned)r->n[0]),
			    (const void *)words.data, words.size / sizeof(uint64_t)))
		replay->callers.registers = &replay->registers;
	buf_free(&words);
	return replay->callers.registers;
}

enum verb {
	USER,
	KERNEL,
	FORK,
	EXEC,
	COMM,
	MAP,
	EXIT,
	LOST,
	KERNEL_CALLERS,
	USER_CALLERS,
	REGISTERS,
	MEMORY,
	SCRIPT,
	VALUE,
};

static const struct {
	const char *name;
	unsigned least, most; /* numbers, after which any text follows */
} verbs[] = {
	[USER] = { "user", 3, 6 },
	[KERNEL] = { "kernel", 3, 6 },
	[FORK] = { "fork", 4, 4 },
	[EXEC] = { "exec", 1, 1 },
	[COMM] = { "comm", 2, 2 },
	[MAP] = { "map", 4, 4 },
	[EXIT] = { "exit", 1, 1 },
	[LOST] = { "lost", 1, 1 },
	[KERNEL_CALLERS] = { "kernel-callers", 0, 0 },
	[USER_CALLERS] = { "user-callers", 0, 0 },
	[REGISTERS] = { "registers", 1, 1 },
	[MEMORY] = { "memory", 0, 0 },
	[SCRIPT] = { "script", 1, 1 },
	[VALUE] = { "value", 1, 1 },
};

static bool play(struct sampler *s, enum verb verb, const struct record *r)
{
	struct replay *replay = s->state;
	uint32_t tgid = (uint32_t)r->n[0], tid = (uint32_t)r->n[1];

	switch (verb) {
	case USER:
	case KERNEL:
		play_sample(s, r, verb == USER ? SAMPLE_USER : SAMPLE_KERNEL);
		break;
	case FORK:
		SINK_SIDEBAND(s->sink, SIDEBAND_FORK, r->time, (uint32_t)r->n[2], (uint32_t)r->n[3],
			      .parent_tgid = tgid, .parent_tid = tid);
		break;
	case EXEC:
	case COMM:
		SINK_SIDEBAND(s->sink, verb == EXEC ? SIDEBAND_EXEC : SIDEBAND_COMM, r->time, tgid,
			      tid, .name = r->text);
		break;
	case MAP:
		SINK_SIDEBAND(s->sink, SIDEBAND_MMAP, r->time, tgid,
			      .region = { r->n[1], r->n[2], r->n[3], { .path = r->text } });
		break;
	case EXIT:
		SINK_SIDEBAND(s->sink, SIDEBAND_EXIT, clock_ns(), .tid = tgid);
		break;
	case VALUE:
		replay->value = r->n[0];
		break;
	case SCRIPT:
		return add_script_frame(replay, r);
	case LOST:
		sink_lost(s->sink, STAT_LOST_OVERFLOW, r->n[0]);
		break;
	case KERNEL_CALLERS:
		return add_words(&replay->kernel, r->text, sizeof(uint64_t));
	case USER_CALLERS:
		return add_words(&replay->chain, r->text, sizeof(uint64_t));
	case REGISTERS:
		return play_registers(replay, r);
	case MEMORY:
		return replay->callers.registers &&
		       add_words(&replay->memory, r->text, replay->registers.arch->word_size);
	}
	return true;
}

static unsigned find_verb(const char *name)
{
	unsigned verb = 0;

	while (verb < ARRAY_SIZE(verbs) && strcmp(name, verbs[verb].name) != 0)
		verb++;
	return verb;
}

static bool play_line(struct sampler *s, char *line, uint64_t time)
{
	const char *name = strsep(&line, " ");
	struct record r = { .time = time };
	unsigned verb = find_verb(name), count = 0;

	if (!*name || *name == '#')
		return true;
	if (verb == ARRAY_SIZE(verbs))
		return false;
	while (line && count < verbs[verb].most)
		if (!number_parse(strsep(&line, " "), 0, &r.n[count++]))
			return false;
	r.text = line ? line : (char[]){ "" };
	return count >= verbs[verb].least && play(s, (enum verb)verb, &r);
}

static void drain_replay(struct sampler *s, UNUSED bool all)
{
	struct replay *r = s->state;
	ssize_t size;

	while (r->on && (size = read(r->fd, r->pending + r->filled, MAX_LINE - r->filled)) > 0) {
		char *line = r->pending, *end = r->pending + r->filled + size, *newline;
		uint64_t time = clock_ns();

		for (; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
			newline[newline > line && newline[-1] == '\r' ? -1 : 0] = 0;
			if (!r->line++ && text_starts_with(line, LINES_UTF8_MARK))
				line += strlen(LINES_UTF8_MARK);
			if (play_line(s, line, time))
				continue;
			log_line("%s:%lu: not a record that can be replayed; see tallyd(8)",
				 s->target.replay, r->line);
			sink_lost(s->sink, STAT_LOST_MALFORMED, 1);
		}
		r->filled = (size_t)(end - line) % MAX_LINE;
		memmove(r->pending, line, r->filled);
	}
}

/* By its first record.  An empty file may yet grow into a stream. */
static bool is_recording(int fd)
{
	struct lines lines;
	char *line;
	bool found;

	lines_open(&lines, fd);
	while ((line = lines_next(&lines)) && (!*(line = text_trim(line)) || *line == '#'))
		continue;
	found = line ? find_verb(strsep(&line, " ")) < ARRAY_SIZE(verbs) && line &&
				isdigit((unsigned char)*line)
		     : !lines.error;
	found &= lines.encoding == LINES_BYTES;
	lines_close(&lines);
	return found;
}

static int check_replay(const struct sampler *s, struct errmsg *err)
{
	struct stat st;
	int fd;

	if (!s->target.replay)
		return errmsg_set(err, -EINVAL,
				  "the replay sampler needs a stream; give --replay=FILE");
	fd = file_open_regular(AT_FDCWD, s->target.replay, &st);
	if (fd < 0 && fd != -EINVAL)
		return errmsg_file(err, fd, "cannot read the stream %s", s->target.replay);
	if (fd < 0 || !is_recording(fd))
		return errmsg_set(err, -EINVAL,
				  "%s is no recording that can be replayed; give a UTF-8 text file "
				  "of the records in tallyd(8)",
				  s->target.replay);
	return 0;
}

static int open_replay(struct sampler *s, struct errmsg *err)
{
	struct replay *r;
	struct stat st;

	if (check_replay(s, err) < 0)
		return -EINVAL;
	r = s->state = calloc(1, sizeof(*r));
	if (!r)
		return errmsg_nomem(err);
	r->fd = file_open_regular(AT_FDCWD, s->target.replay, &st);
	if (r->fd < 0)
		return errmsg_file(err, r->fd, "cannot read the stream %s", s->target.replay);
	if (!s->settings->event_count)
		return sampler_use_timer(s, "recorded stream", err);
	s->run->source = "recorded stream";
	for (size_t i = 0; i < s->settings->event_count; i++)
		s->run->events[s->run->event_count++] =
			(struct db_event){ s->settings->events[i], "replayed",
					   s->settings->events[i].count };
	return 0;
}

static int enable_replay(struct sampler *s, bool on, UNUSED struct errmsg *err)
{
	((struct replay *)s->state)->on = on;
	return 0;
}

static void close_replay(struct sampler *s)
{
	struct replay *r = s->state;

	if (r->fd >= 0)
		close(r->fd);
	forget_stack(r);
	free(r->script);
	free(r);
}

const struct sampler_ops replay_sampler = {
	.name = "replay",
	.foreign = true,
	.check = check_replay,
	.open = open_replay,
	.enable = enable_replay,
	.drain = drain_replay,
	.close = close_replay,
};
