/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/os/trust.h"

#include "libutil/os/file.h"
#include "libutil/os/path.h"

#define MAX_LINKS 40

struct walk {
	unsigned links;	  /* followed so far */
	uid_t link_owner; /* of the link that was refused; 0 if none was */
	char link[NAME_MAX + 2];
};

static bool is_anothers(const struct stat *st)
{
	return st->st_uid != 0 && st->st_uid != geteuid();
}

static int walk_path(struct walk *w, int dir, const char *path, mode_t mode);

/* The link is looked at before and after it is read, so that its owner is that of what we read. */
static int follow_link(struct walk *w, int dir, const char *name)
{
	char target[PATH_MAX] = "";
	struct stat before, after;

	if (fstatat(dir, name, &before, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISLNK(before.st_mode))
		return -ENOTDIR;
	if (++w->links > MAX_LINKS || readlinkat(dir, name, target, sizeof(target) - 1) < 0 ||
	    fstatat(dir, name, &after, AT_SYMLINK_NOFOLLOW) < 0 || !file_is_same(&before, &after))
		return -ELOOP;
	if (!is_anothers(&after))
		return walk_path(w, dir, target, 0);
	w->link_owner = after.st_uid;
	snprintf(w->link, sizeof(w->link), "%s", name);
	return -EPERM;
}

static int walk_name(struct walk *w, int dir, const char *name, mode_t mode)
{
	int fd = path_open(dir, name, O_PATH | O_DIRECTORY | O_NOFOLLOW, 0), parent;

	if (fd == -ENOENT && mode) {
		if (mkdirat(dir, name, mode) < 0 && errno != EEXIST)
			return -errno;
		if ((parent = path_open(dir, ".", O_RDONLY | O_DIRECTORY, 0)) >= 0) {
			file_sync_dir(parent);
			close(parent);
		}
		return walk_name(w, dir, name, 0);
	}
	return fd == -ELOOP || fd == -ENOTDIR ? follow_link(w, dir, name) : fd;
}

static int walk_path(struct walk *w, int dir, const char *path, mode_t mode)
{
	int fd = path_open(dir, *path == '/' ? "/" : ".", O_PATH | O_DIRECTORY, 0);
	char name[NAME_MAX + 2];

	for (path += strspn(path, "/"); fd >= 0 && *path;) {
		int length = (int)strcspn(path, "/"), parent = fd;

		snprintf(name, sizeof(name), "%.*s", length, path);
		path += length + (int)strspn(path + length, "/");
		fd = walk_name(w, parent, name, mode && *path ? 0755 : mode);
		close(parent);
	}
	return fd;
}

int trust_open_dir(const char *path, mode_t mode, const char *what, struct errmsg *err)
{
	struct walk w = { 0 };
	int handle = walk_path(&w, AT_FDCWD, path, mode), fd = handle;

	if (w.link_owner)
		return errmsg_set(err, -EPERM,
				  "'%s' on the way to %s is a symbolic link that user %u made, and "
				  "could lead anywhere; remove it, or give the real path",
				  w.link, path, (unsigned)w.link_owner);
	if (handle >= 0) {
		fd = path_open(handle, ".", O_RDONLY | O_DIRECTORY, 0);
		close(handle);
	}
	return fd < 0 ? errmsg_file(err, fd, "cannot %s the %s %s", mode ? "make" : "open", what,
				    path)
		      : fd;
}

int trust_folder(int dir, const char *name, const char *shown, struct errmsg *err)
{
	const char *fault, *below = strcmp(name, ".") != 0 ? name : "";
	struct stat st;

	if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return 0;
	/* Many systems give each user a group of their own, and let it write. */
	if (S_ISLNK(st.st_mode))
		fault = "is a symbolic link; remove it";
	else if (is_anothers(&st))
		fault = "belongs to another user, who could tamper with it; chown it";
	else if ((st.st_mode & S_IWOTH) || ((st.st_mode & S_IWGRP) && st.st_gid != getegid()))
		fault = "is writable by other users, who could tamper with it; run chmod go-w on "
			"it";
	else
		return 0;
	return errmsg_set(err, -EPERM, "%s%s%s %s, or give a new directory as --session-dir", shown,
			  *below ? "/" : "", below, fault);
}
