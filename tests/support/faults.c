/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "tests/support/faults.h"

#include <sys/syscall.h>

#include "libutil/os/file.h"
#include "tests/support/check.h"

struct faults faults;

/* A file or directory.  It is held open, so that its number stays its own. */
struct inode {
	struct stat st;
	int fd;
	struct buf synced;
	struct entries {
		struct strlist names;
		size_t *inodes;
	} synced_entries;
};

static struct inode *inodes;
static size_t inode_count;

static size_t inode_at(int dir, const char *name)
{
	struct inode found = { .fd = openat(dir, name, O_RDONLY) };

	CHECK(found.fd >= 0 && fstat(found.fd, &found.st) == 0);
	for (size_t i = 0; i < inode_count; i++) {
		if (file_is_same(&inodes[i].st, &found.st)) {
			close(found.fd);
			return i;
		}
	}
	CHECK(ARRAY_RESERVE(inodes, inode_count));
	inodes[inode_count] = found;
	return inode_count++;
}

static struct entries entries_now(int dir)
{
	struct entries e = { 0 };

	file_list(dir, ".", &e.names);
	e.inodes = calloc(e.names.count + 1, sizeof(*e.inodes));
	for (size_t i = 0; e.inodes && i < e.names.count; i++)
		e.inodes[i] = inode_at(dir, e.names.items[i]);
	return e;
}

static void free_entries(struct entries *e)
{
	strlist_free(&e->names);
	free(e->inodes);
}

static struct buf contents_now(int fd)
{
	struct buf contents = { 0 };
	struct stat st;

	CHECK(fstat(fd, &st) == 0 && buf_reserve(&contents, (size_t)st.st_size + 1));
	contents.size = (size_t)st.st_size;
	CHECK(file_read_at(fd, contents.data, contents.size, 0) == 0);
	return contents;
}

static void remember(int fd)
{
	char path[32];
	size_t i;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	i = inode_at(AT_FDCWD, path);
	if (S_ISDIR(inodes[i].st.st_mode)) {
		struct entries now = entries_now(fd);

		free_entries(&inodes[i].synced_entries);
		inodes[i].synced_entries = now;
	} else {
		buf_free(&inodes[i].synced);
		inodes[i].synced = contents_now(inodes[i].fd);
	}
}

/* Each stretch of 32 bytes that was not synced has either arrived or not, and so has the size. */
static void tear(struct buf *now, const struct buf *synced)
{
	bool arrived = true;

	if (now->size > synced->size)
		now->size -= (size_t)check_random(2) *
			     (size_t)check_random(now->size - synced->size + 1);
	for (size_t i = 0; i < now->size; i++) {
		arrived = i % 32 ? arrived : check_random(2);
		if (!arrived)
			now->data[i] = i < synced->size ? synced->data[i] : 0;
	}
}

static void build(size_t i, const char *path, enum aftermath kind)
{
	bool is_dir = S_ISDIR(inodes[i].st.st_mode);
	struct entries now = is_dir ? entries_now(inodes[i].fd) : (struct entries){ 0 };
	struct buf text = is_dir ? (struct buf){ 0 } : contents_now(inodes[i].fd);
	struct entries chosen = kind == AFTER_KILL || (kind == AFTER_TORN_CUT && check_random(2))
					? now
					: inodes[i].synced_entries;

	if (is_dir) {
		CHECK(mkdir(path, 0700) == 0);
	} else {
		const struct buf *left = kind == AFTER_CUT ? &inodes[i].synced : &text;

		if (kind == AFTER_TORN_CUT)
			tear(&text, &inodes[i].synced);
		check_write_file(path, left->data, left->size);
	}
	for (size_t entry = 0; entry < chosen.names.count; entry++) {
		buf_clear(&text);
		buf_printf(&text, "%s/%s", path, chosen.names.items[entry]);
		build(chosen.inodes[entry], buf_text(&text), kind);
	}
	free_entries(&now);
	buf_free(&text);
}

void faults_build_aftermath(const char *path, enum aftermath kind)
{
	build(inode_at(AT_FDCWD, "."), path, kind);
}

/* True, with errno set, if the operation is to fail. */
static bool fails(void)
{
	if (!faults.active)
		return false;
	faults.active = false;
	if (faults.before_each)
		faults.before_each();
	faults.active = true;
	errno = faults.error;
	return ++faults.operations == faults.fail_operation ||
	       (faults.keeps_failing && faults.operations > faults.fail_operation);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the library's are reserved. */

/* Half of a write that fails gets through. */
ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
	bool failed = fails();
	ssize_t written =
		lseek(fd, offset, SEEK_SET) < 0 ? -1 : write(fd, data, failed ? size / 2 : size);

	faults.bytes_written += faults.active ? size : 0;
	errno = failed ? faults.error : errno;
	return failed ? -1 : written;
}

/* The real disk is spared. */
int fsync(int fd)
{
	if (fails())
		return -1;
	if (faults.active && faults.remembers) {
		faults.active = false;
		remember(fd);
		faults.active = true;
	}
	return 0;
}

int fdatasync(int fd)
{
	return fsync(fd);
}

int sync_file_range(int fd, off_t offset, off_t size, unsigned flags)
{
	(void)fd, (void)offset, (void)size, (void)flags;
	return 0;
}

int renameat(int from_dir, const char *from, int to_dir, const char *to)
{
	return fails() ? -1 : (int)syscall(SYS_renameat2, from_dir, from, to_dir, to, 0);
}

int unlinkat(int dir, const char *name, int flags)
{
	return fails() ? -1 : (int)syscall(SYS_unlinkat, dir, name, flags);
}

int mkdirat(int dir, const char *name, mode_t mode)
{
	return fails() ? -1 : (int)syscall(SYS_mkdirat, dir, name, mode);
}

/* Time stands still until a test moves it, so that a test takes the same course every time. */
int clock_gettime(clockid_t clock, struct timespec *now)
{
	int64_t ms = clock == CLOCK_REALTIME ? faults.wall_ms : faults.uptime_ms + 1000;

	*now = (struct timespec){ (time_t)(ms / 1000), (long)(ms % 1000) * 1000000 };
	return 0;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*): these are the linker's names, for --wrap. */
void *__real_malloc(size_t size), *__wrap_malloc(size_t size);
void *__real_calloc(size_t count, size_t size), *__wrap_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size), *__wrap_realloc(void *old, size_t size);
int __real_path_open(int dir, const char *path, int flags, mode_t mode);
int __wrap_path_open(int dir, const char *path, int flags, mode_t mode);

static bool starves(void)
{
	return faults.active && ++faults.allocations == faults.fail_allocation;
}

void *__wrap_malloc(size_t size)
{
	return starves() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
	return starves() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *old, size_t size)
{
	return starves() ? NULL : __real_realloc(old, size);
}

int __wrap_path_open(int dir, const char *path, int flags, mode_t mode)
{
	return (flags & O_CREAT) && fails() ? -faults.error
					    : __real_path_open(dir, path, flags, mode);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */
