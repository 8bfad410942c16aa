/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/os/file.h"

#include <dirent.h>
#include <sys/file.h>
#include <sys/syscall.h>

#include "libutil/base/number.h"
#include "libutil/os/clock.h"
#include "libutil/os/path.h"

#define TURN_WAIT_MS 5000

/*
 * An O_PATH descriptor pins the file without opening it, and /proc reopens exactly that file.
 * Before Linux 2.6.39 the flag is ignored, and the first step is a plain open.
 */
static int open_regular(int dir, const char *path, int flags, struct stat *st)
{
	int handle = path_open(dir, path, O_PATH | O_NONBLOCK | flags, 0), fd;
	char link[32];

	if (handle < 0)
		return handle;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	if (fstat(handle, st) < 0 && fstatat(handle, "", st, AT_EMPTY_PATH) < 0)
		fd = -errno;
	else if (!S_ISREG(st->st_mode))
		fd = S_ISDIR(st->st_mode) ? -EISDIR : S_ISLNK(st->st_mode) ? -ELOOP : -EINVAL;
	else
		fd = path_open(AT_FDCWD, link, O_RDONLY | O_NONBLOCK, 0);
	close(handle);
	if (fd != -ENOENT)
		return fd;

	/* There is no /proc. */
	fd = path_open(dir, path, O_RDONLY | O_NONBLOCK | flags, 0);
	if (fd < 0 || (fstat(fd, st) == 0 && S_ISREG(st->st_mode)))
		return fd;
	close(fd);
	return -EINVAL;
}

int file_open_regular(int dir, const char *path, struct stat *st)
{
	return open_regular(dir, path, 0, st);
}

int file_open_without_links(int dir, const char *path, struct stat *st)
{
	int parent = dir, fd = 0;
	char name[NAME_MAX + 2];

	while (fd >= 0 && strchr(path, '/')) {
		int length = (int)MAX(strcspn(path, "/"), 1);

		snprintf(name, sizeof(name), "%.*s", length, path);
		fd = path_open(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW, 0);
		if (parent != dir)
			close(parent);
		parent = fd;
		path += length + (int)strspn(path + length, "/");
	}
	if (fd < 0)
		return fd;
	fd = open_regular(parent, path, O_NOFOLLOW, st);
	if (parent != dir)
		close(parent);
	return fd;
}

int file_read_at(int fd, void *data, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t n = pread(fd, (char *)data + done, size - done, (off_t)(offset + done));

		if (n > 0)
			done += (size_t)n;
		else if (n == 0 || errno != EINTR)
			return n ? -errno : -ENODATA;
	}
	return 0;
}

int file_write_at(int fd, const void *data, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t n =
			pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done));

		if (n > 0)
			done += (size_t)n;
		else if (n == 0 || errno != EINTR)
			return n ? -errno : -ENOSPC;
	}
	return 0;
}

int file_copy(int from, uint64_t from_at, int to, uint64_t to_at, uint64_t size)
{
	uint64_t done = 0;
	char chunk[16384];
	int result = 0;

#ifdef SYS_copy_file_range
	/* Shares the blocks where the file system can.  What it leaves is copied by hand. */
	int64_t in = (int64_t)from_at, out = (int64_t)to_at;

	syscall(SYS_copy_file_range, from, &in, to, &out, (size_t)MIN(size, INT32_MAX), 0U);
	done = (uint64_t)in - from_at;
#endif
	for (; result == 0 && done < size; done += sizeof(chunk)) {
		size_t part = (size_t)MIN(size - done, sizeof(chunk));

		result = file_read_at(from, chunk, part, from_at + done);
		if (result == 0)
			result = file_write_at(to, chunk, part, to_at + done);
	}
	return result;
}

static int read_rest(int fd, size_t expected, size_t limit, struct buf *out)
{
	size_t start = out->size;

	for (size_t room = expected + 1; buf_reserve(out, room); room = expected ? 1 : 4096) {
		ssize_t n = read(fd, out->data + out->size, out->capacity - out->size);

		if (n == 0)
			return 0;
		if (n < 0 && errno != EINTR)
			return -errno;
		out->size += (size_t)MAX(n, 0);
		if (out->size - start > limit)
			return -EFBIG;
	}
	return -ENOMEM;
}

int file_read(int dir, const char *path, size_t limit, struct buf *out)
{
	struct stat st;
	int fd = file_open_regular(dir, path, &st), result;

	if (fd < 0)
		return fd;
	if ((uint64_t)st.st_size > limit)
		result = -EFBIG;
	else /* Files in /proc claim to be empty, and some must be read in one call. */
		result = buf_reserve(out, st.st_size ? 0 : 4096)
				 ? read_rest(fd, (size_t)st.st_size, limit, out)
				 : -ENOMEM;
	close(fd);
	return result;
}

int file_read_text(const char *path, char *text, size_t size)
{
	int fd = path_open(AT_FDCWD, path, O_RDONLY | O_NONBLOCK, 0), result;
	ssize_t n;

	text[0] = 0;
	if (fd < 0)
		return fd;
	n = read(fd, text, size - 1);
	result = n < 0 ? -errno : 0;
	close(fd);
	if (n > 0)
		text[n - (text[n - 1] == '\n')] = 0;
	return result;
}

int file_read_number(const char *path, long long *value)
{
	char text[32], *end;
	int result = file_read_text(path, text, sizeof(text));
	long long parsed = strtoll(text, &end, 0);

	if (result < 0 || end == text)
		return result < 0 ? result : -EINVAL;
	*value = parsed;
	return 0;
}

int file_write_text(const char *path, const char *text)
{
	int fd = path_open(AT_FDCWD, path, O_WRONLY | O_TRUNC, 0), result;

	if (fd < 0)
		return fd;
	result = write(fd, text, strlen(text)) < 0 ? -errno : 0;
	close(fd);
	return result;
}

int file_sync_dir(int dir)
{
	return fsync(dir) < 0 && errno != EINVAL ? -errno : 0;
}

int file_replace_begin(struct file_replacement *r, int dir, const char *name, mode_t mode)
{
	r->dir = dir;
	r->name = name;
	snprintf(r->temporary, sizeof(r->temporary), ".%.240s" FILE_TEMPORARY_SUFFIX, name);
	unlinkat(dir, r->temporary, 0);
	r->fd = path_open(dir, r->temporary, O_WRONLY | O_CREAT | O_EXCL, mode);
	return MIN(r->fd, 0);
}

int file_replace_finish(struct file_replacement *r, int result)
{
	if (result >= 0 && fsync(r->fd) < 0)
		result = -errno;
	if (close(r->fd) < 0 && result >= 0)
		result = -errno;
	if (result >= 0 && renameat(r->dir, r->temporary, r->dir, r->name) < 0)
		result = -errno;
	if (result >= 0)
		return file_sync_dir(r->dir);
	unlinkat(r->dir, r->temporary, 0);
	return result;
}

int file_replace(int dir, const char *name, const struct buf *contents, mode_t mode)
{
	struct file_replacement r;
	int result = contents->failed ? -ENOMEM : file_replace_begin(&r, dir, name, mode);

	if (result < 0)
		return result;
	return file_replace_finish(&r, file_write_at(r.fd, contents->data, contents->size, 0));
}

char *file_replaced_by(char *name)
{
	/* The first release's suffix was ".new". */
	if (*name != '.' ||
	    !(text_ends_with(name + 1, FILE_TEMPORARY_SUFFIX) || text_ends_with(name + 1, ".new")))
		return name;
	*strrchr(name, '.') = 0;
	return name + 1;
}

void file_take_turn(int fd)
{
	for (unsigned waited = 0; waited < TURN_WAIT_MS; waited += 5) {
		if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
			return;
		clock_sleep_ms(5);
	}
}

int file_list(int dir, const char *path, struct strlist *names)
{
	int fd = path_open(dir, path, O_RDONLY | O_DIRECTORY, 0), result = 0;
	const struct dirent *entry;
	DIR *stream;

	if (fd < 0)
		return fd;
	stream = fdopendir(fd);
	if (!stream) {
		close(fd);
		return -ENOMEM;
	}
	while (result == 0 && (entry = readdir(stream)))
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
		    !strlist_add(names, entry->d_name))
			result = -ENOMEM;
	closedir(stream);
	return result;
}

bool file_for_each(int parent, const char *folder,
		   void (*each)(int dir, const char *name, void *context), void *context)
{
	int dir = path_open(parent, folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, 0);
	struct strlist names = { 0 };
	bool listed =
		dir >= 0 ? file_list(dir, ".", &names) == 0 : dir == -ENOENT || dir == -ENOTDIR;

	for (size_t i = 0; i < names.count; i++)
		each(dir, names.items[i], context);
	strlist_free(&names);
	if (dir >= 0)
		close(dir);
	return listed;
}

void file_reserve_standard_fds(void)
{
	int fd;

	do
		fd = open("/", O_RDONLY | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}

void file_close_all(int first, int keep)
{
	struct strlist names = { 0 };
	uint64_t fd;

	file_list(AT_FDCWD, "/proc/self/fd", &names);
	for (size_t i = 0; i < names.count; i++)
		if (number_parse(names.items[i], 10, &fd) && (int)fd >= first && (int)fd != keep)
			close((int)fd);
	strlist_free(&names);
}

bool file_is_at(int fd, int dir, const char *path)
{
	struct stat opened, named;
	int other;
	bool found = fstatat(dir, path, &named, 0) == 0;

	if (!found && errno == ENAMETOOLONG) {
		other = path_open(dir, path, O_RDONLY | O_NONBLOCK, 0);
		if (other < 0)
			return false;
		found = fstat(other, &named) == 0;
		close(other);
	}
	return found && fstat(fd, &opened) == 0 && file_is_same(&opened, &named);
}

bool file_was_written(int fd, const struct stat *before)
{
	struct stat now;

	return fstat(fd, &now) < 0 || now.st_size != before->st_size ||
	       clock_timespec_ns(now.st_mtim) != clock_timespec_ns(before->st_mtim);
}
