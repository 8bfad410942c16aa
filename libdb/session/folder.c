/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libdb/session/folder.h"

#include "libdb/cache/owned.h"
#include "libdb/format/layout.h"
#include "libutil/os/file.h"
#include "libutil/os/path.h"

#define TRASH ".trash"
#define MAX_TRASHES 100

/* A session's folder, with its names sorted into ours and the user's. */
struct folder {
	int dir;
	struct strlist ours, others;
};

static void close_folder(struct folder *f)
{
	if (f->dir >= 0)
		close(f->dir);
	strlist_free(&f->ours);
	strlist_free(&f->others);
}

/* One that is missing is empty.  close_folder() is needed whatever the result. */
static int open_folder(struct folder *f, int samples, const char *name)
{
	struct strlist names = { 0 };
	struct errmsg ignored;
	struct commit commit;
	int result;

	*f = (struct folder){ .dir = path_open(samples, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW,
					       0) };
	if (f->dir < 0)
		return f->dir == -ENOENT ? 0 : f->dir;
	commit_read(f->dir, name, &commit, &ignored);
	result = file_list(f->dir, ".", &names);
	for (size_t i = 0; result == 0 && i < names.count; i++)
		if (!strlist_add(owned_session_file(f->dir, names.items[i], &commit) ? &f->ours
										     : &f->others,
				 names.items[i]))
			result = -ENOMEM;
	commit_free(&commit);
	strlist_free(&names);
	return result;
}

static bool exists(int dir, const char *name)
{
	struct stat st;

	return fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) == 0;
}

static int move(int samples, const char *from, const char *to)
{
	return renameat(samples, from, samples, to) < 0 ? -errno : file_sync_dir(samples);
}

/* Moves the user's files from a folder that has been renamed to one by its old name. */
static int put_back(const struct folder *f, int samples, const char *name)
{
	int dir, result = 0;

	if (!f->others.count)
		return 0;
	dir = session_make_folder(samples, name);
	if (dir < 0)
		return dir;
	for (size_t i = 0; i < f->others.count; i++)
		if (exists(dir, f->others.items[i]))
			result = -EEXIST;
		else if (renameat(f->dir, f->others.items[i], dir, f->others.items[i]) < 0)
			result = -errno;
	file_sync_dir(dir);
	close(dir);
	return result;
}

/* The commit record goes first, as without it a session is empty. */
static int remove_ours(const struct folder *f, int samples, const char *name)
{
	if (strlist_has(&f->ours, COMMIT_NAME) && unlinkat(f->dir, COMMIT_NAME, 0) < 0)
		return -errno;
	for (size_t i = 0; i < f->ours.count; i++)
		unlinkat(f->dir, f->ours.items[i], 0);
	unlinkat(samples, name, AT_REMOVEDIR);
	return 0;
}

/* Finds a free name, clearing away what a crash has left under it. */
static int find_trash(int samples, char *name, size_t size)
{
	for (unsigned i = 0; i < MAX_TRASHES; i++) {
		struct folder left;

		snprintf(name, size, i ? TRASH ".%u" : TRASH, i);
		if (open_folder(&left, samples, name) == 0 && left.dir >= 0)
			remove_ours(&left, samples, name);
		close_folder(&left);
		if (!exists(samples, name))
			return 0;
	}
	return -EEXIST;
}

/*
 * Puts a session in the trash, moves "next" to its name unless that is NULL, and empties the trash.
 */
static int displace(int samples, const struct folder *old, const char *name,
		    const struct folder *next, const char *next_name)
{
	char trash[sizeof(TRASH) + 12];
	int result = 0, restored = 0;
	bool in_trash = false;

	if (old->dir >= 0 && (result = find_trash(samples, trash, sizeof(trash))) == 0)
		in_trash = (result = move(samples, name, trash)) == 0;
	/* A full disk may refuse even a rename. */
	if (result == -ENOSPC || result == -EDQUOT)
		result = remove_ours(old, samples, name);
	if (result == 0 && next && (result = move(samples, next_name, name)) == 0)
		result = put_back(next, samples, next_name);
	if (in_trash) {
		restored = put_back(old, samples, name);
		remove_ours(old, samples, trash);
	}
	return result < 0 ? result : restored;
}

int folder_discard(int samples, const char *name)
{
	struct folder old;
	int result = open_folder(&old, samples, name);

	if (result == 0 && old.ours.count)
		result = displace(samples, &old, name, NULL, NULL);
	close_folder(&old);
	return result;
}

int folder_replace(int samples, const char *from, const char *to)
{
	struct folder next, old = { .dir = -1 };
	int result = open_folder(&next, samples, from);
	bool has_session = strlist_has(&next.ours, COMMIT_NAME);

	if (result == 0 && has_session)
		result = open_folder(&old, samples, to);
	for (size_t i = 0; result == 0 && i < old.others.count; i++)
		result = strlist_has(&next.ours, old.others.items[i]) ? -EEXIST : 0;
	if (result == 0 && has_session)
		result = displace(samples, &old, to, &next, from);
	close_folder(&old);
	close_folder(&next);
	return result < 0 ? result : has_session;
}

int folder_rename(int samples, const char *from, const char *to)
{
	return exists(samples, to) ? -EEXIST : folder_replace(samples, from, to);
}
