/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The room that a session directory takes, and the share of it that DIR/images may have. */
#include <sys/statvfs.h>

#include "libdb/cache/kept.h"
#include "libdb/cache/owned.h"

#define DEFAULT_MAX_SIZE (256 << 20)
#define USUAL_BLOCK 4096
#define SMALL_FILES 6 /* the directory, its folders, its lock and the like */

uint64_t session_max_size(const struct session *s)
{
	struct statvfs fs;

	if (s->max_size)
		return s->max_size;
	if (fstatvfs(s->dir, &fs) < 0 || !fs.f_blocks)
		return DEFAULT_MAX_SIZE;
	return MIN((uint64_t)fs.f_blocks * fs.f_frsize / 4, DEFAULT_MAX_SIZE);
}

uint64_t kept_quota(const struct session *s)
{
	return session_max_size(s) / 2;
}

struct room {
	uint64_t unit;
	uint64_t total, symbols; /* of all files, and of the lists of symbols among them */
};

static void add_size(int dir, const char *name, void *context)
{
	struct room *room = context;
	struct stat st;
	uint64_t size;

	if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return;
	size = ((uint64_t)st.st_size + room->unit - 1) / room->unit * room->unit;
	room->total += size;
	if (text_ends_with(name, ".syms"))
		room->symbols += size;
}

/* The user's own files take none of our room. */
static void add_kept(int dir, const char *name, void *room)
{
	if (owned_kept_name(name))
		add_size(dir, name, room);
}

static void add_sample_file(int dir, const char *name, void *room)
{
	struct commit_file file;

	if (commit_parse_name(name, &file) || strcmp(name, COMMIT_NAME) == 0)
		add_size(dir, name, room);
}

static void add_saved(int dir, const char *name, void *room)
{
	((struct room *)room)->total += ((struct room *)room)->unit;
	if (strcmp(name, SESSION_CURRENT) != 0)
		file_for_each(dir, name, add_sample_file, room);
}

uint64_t session_room_of_saved(const struct session *s, uint64_t unit)
{
	struct room room = { .unit = unit };

	file_for_each(s->dir, SESSION_SAMPLES, add_saved, &room);
	return room.total;
}

uint64_t session_room_of_rest(const struct session *s, uint64_t unit)
{
	struct room room = { .unit = unit };

	add_size(s->dir, SESSION_LOG, &room);
	add_size(s->dir, SESSION_LOG ".old", &room);
	file_for_each(s->dir, SESSION_IMAGES, add_kept, &room);
	return room.total + SMALL_FILES * unit;
}

uint64_t kept_room(const struct session *s, enum kept_kind kind)
{
	uint64_t most = session_max_size(s) / 4 * 3, quota = kept_quota(s);
	struct room room = { .unit = USUAL_BLOCK };

	file_for_each(s->dir, SESSION_IMAGES, add_kept, &room);
	most -= MIN(room.total, most);
	quota -= MIN(room.total - room.symbols, quota);
	return kind == KEPT_SYMBOLS ? most : MIN(quota, most);
}
