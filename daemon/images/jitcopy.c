/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/images/jitcopy.h"

#include "daemon/images/jitdump.h"
#include "libdb/cache/kept.h"
#include "libutil/os/clock.h"

#define CHUNK (64 << 10)      /* and the longest line */
#define MAX_KNOWN (1 << 19)   /* lines that are recognised again */
#define MAX_RECORDS (1 << 19) /* of a jitdump, in one update */
#define STABLE_SECONDS 2      /* after which any write would change a file's times */

struct update {
	struct jitcopy *copy;
	struct db_pause pause;
	int out;
	uint64_t limit;	 /* of the copy's size */
	uint64_t *known; /* hashes of the copy's lines, sorted */
	size_t known_count;
	struct buf added;
	bool fits;
	char chunk[CHUNK];
};

typedef void line_taker(struct update *u, const char *line, size_t length);

static void write_added(struct update *u)
{
	u->fits &= !u->added.failed && u->copy->size + u->added.size <= u->limit &&
		   file_write_at(u->out, u->added.data, u->added.size, u->copy->size) == 0;
	u->copy->size += u->fits ? u->added.size : 0;
	buf_clear(&u->added);
}

/* Returns the offset after the last line that has its end.  Those lines are added to *crc. */
static uint64_t read_lines(struct update *u, int fd, uint64_t at, uint64_t end, line_taker *take,
			   uint32_t *crc)
{
	while (at < end && u->fits) {
		size_t size = (size_t)MIN(end - at, CHUNK), whole;
		const char *last = file_read_at(fd, u->chunk, size, at) == 0
					   ? memrchr(u->chunk, '\n', size)
					   : NULL;

		if (!last && size < CHUNK)
			break;
		whole = last ? (size_t)(last + 1 - u->chunk) : size;
		for (const char *line = u->chunk, *next; take && last && line <= last;
		     line = next + 1) {
			next = memchr(line, '\n', (size_t)(last + 1 - line));
			take(u, line, (size_t)(next - line));
		}
		*crc = hash_crc32(*crc, u->chunk, whole);
		at += whole;
		write_added(u);
		db_pause(u->pause);
	}
	return at;
}

static int compare_hashes(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void note_line(struct update *u, const char *line, size_t length)
{
	if (u->known_count < MAX_KNOWN && ARRAY_RESERVE(u->known, u->known_count))
		u->known[u->known_count++] = hash_bytes(0, line, length);
}

static void add_line(struct update *u, const char *line, size_t length)
{
	uint64_t hash = hash_bytes(0, line, length);

	if (u->known_count &&
	    bsearch(&hash, u->known, u->known_count, sizeof(hash), compare_hashes))
		return;
	buf_add(&u->added, line, length);
	buf_add_byte(&u->added, '\n');
}

static void learn_copy(struct update *u)
{
	uint32_t crc = 0;

	u->copy->is_plain |= !u->copy->size;
	if (!u->copy->is_plain)
		read_lines(u, u->out, 0, u->copy->size, note_line, &crc);
	array_sort(u->known, u->known_count, sizeof(*u->known), compare_hashes);
}

static void take_new_lines(struct update *u, int map, uint64_t map_size, bool is_final)
{
	struct jitcopy *c = u->copy;
	uint32_t crc = 0;

	if (c->taken > map_size || read_lines(u, map, 0, c->taken, NULL, &crc) != c->taken ||
	    crc != c->crc)
		*c = (struct jitcopy){ .size = c->size };
	learn_copy(u);
	c->taken = read_lines(u, map, c->taken, map_size, add_line, &c->crc);
	if (is_final && c->taken < map_size && map_size - c->taken < CHUNK &&
	    file_read_at(map, u->chunk, (size_t)(map_size - c->taken), c->taken) == 0) {
		add_line(u, u->chunk, (size_t)(map_size - c->taken));
		write_added(u);
		c->is_plain = false;
	}
}

/*
 * A jitdump only ever grows, so one that is met again is read from its start into an empty copy.
 * False if the rest of it has to wait for the next update.
 */
static bool take_new_records(struct update *u, const struct jitdump *dump, uint64_t size)
{
	struct jitcopy *c = u->copy;
	size_t count = 0;

	if (!c->taken && c->size && ftruncate(u->out, 0) == 0)
		c->size = 0;
	c->taken = MAX(c->taken, dump->first_record);
	for (uint64_t next; u->fits && count++ < MAX_RECORDS &&
			    (next = jitdump_read_record(dump, c->taken, size, &u->added));) {
		if (next / CHUNK != c->taken / CHUNK) {
			write_added(u);
			db_pause(u->pause);
		}
		c->taken = next;
	}
	write_added(u);
	return count <= MAX_RECORDS;
}

/* A copy that lacks the latest lines ends by saying so.  An empty one goes. */
static void mark_behind(const struct update *u, const struct session *session,
			const struct elfid *id)
{
	static const char mark[] = "\n" KEPT_MAP_ANEW "\n";
	const size_t length = sizeof(mark) - 1;
	uint64_t size = u->copy->size;
	char tail[sizeof(mark)] = "";

	*u->copy = (struct jitcopy){ 0 };
	file_read_at(u->out, tail, length, size - MIN(size, length));
	if (!size)
		unlinkat(session->dir, kept_path(id, KEPT_TEXT_MAP).text, 0);
	else if (strcmp(tail, mark) != 0)
		file_write_at(u->out, mark, length, size);
}

bool jitcopy_update(struct jitcopy *c, const struct session *session, uint64_t key, int map,
		    uint64_t end, bool is_final, struct db_pause pause)
{
	struct stat source, st;
	struct update *u;
	struct elfid id;
	struct jitdump dump;
	bool fits, is_stable, is_dump;
	int out;

	elfid_of_hash(key, &id);
	if (fstat(map, &source) < 0 || !source.st_size ||
	    (out = kept_open_to_grow(session, &id, KEPT_TEXT_MAP)) < 0)
		return true;
	if (fstat(out, &st) == 0 && (uint64_t)st.st_size != c->size)
		*c = (struct jitcopy){ .size = (uint64_t)st.st_size };
	u = c->seen_ctime_ns == clock_timespec_ns(source.st_ctim) ? NULL : calloc(1, sizeof(*u));
	if (!u) {
		close(out);
		return true;
	}
	source.st_size = (off_t)MIN((uint64_t)source.st_size, end);
	u->copy = c;
	u->pause = pause;
	u->out = out;
	u->limit = MIN(MIN(JITCOPY_MAX_SIZE, kept_quota(session) / 2),
		       c->size + kept_room(session, KEPT_TEXT_MAP));
	u->limit = MAX(u->limit, c->size);
	u->fits = true;
	is_stable = source.st_ctime + STABLE_SECONDS < time(NULL);

	is_dump = jitdump_open(&dump, map);
	if (is_dump)
		is_stable &= take_new_records(u, &dump, (uint64_t)source.st_size);
	else
		take_new_lines(u, map, (uint64_t)MIN(source.st_size, JITCOPY_MAX_SIZE),
			       is_final || is_stable);
	fits = u->fits && (is_dump || source.st_size <= JITCOPY_MAX_SIZE);
	c->seen_ctime_ns = is_stable ? clock_timespec_ns(source.st_ctim) : 0;
	if (!fits)
		mark_behind(u, session, &id);
	fdatasync(out);
	close(out);
	buf_free(&u->added);
	free(u->known);
	free(u);
	return fits;
}
