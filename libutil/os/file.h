/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whole reads, whole writes and durable replacement.  All return 0 or more, or -errno. */
#ifndef TALLY_LIBUTIL_OS_FILE_H
#define TALLY_LIBUTIL_OS_FILE_H

/*
 * Opens a regular file for reading; other kinds of file give -EINVAL.  The check is of the
 * descriptor, so that no race can make it open a device or wait on a FIFO.
 */
int file_open_regular(int dir, const char *path, struct stat *st);

/* The same, for a path that another user may control: a symbolic link in it gives an error. */
int file_open_without_links(int dir, const char *path, struct stat *st);

/* A file within another, as in a zip.  Zeroed, it stands for the whole file. */
struct file_slice {
	uint64_t start, size;
};

/* Reads exactly size bytes; -ENODATA if the file ends sooner. */
int file_read_at(int fd, void *data, size_t size, uint64_t offset);
int file_write_at(int fd, const void *data, size_t size, uint64_t offset);

int file_copy(int from, uint64_t from_at, int to, uint64_t to_at, uint64_t size);

/* Appends a regular file to out; -EFBIG if it is longer than limit. */
int file_read(int dir, const char *path, size_t limit, struct buf *out);

/* Reads the start of a small file, such as one in /proc, as a string without its last newline. */
int file_read_text(const char *path, char *text, size_t size);

/* Reads a file that holds one number. */
int file_read_number(const char *path, long long *value);

/* Writes text, in one call, to a file that exists, such as one in /sys. */
int file_write_text(const char *path, const char *text);

/* fsync() of a directory.  File systems that cannot do it count as a success. */
int file_sync_dir(int dir);

/*
 * Replacing a file.  After a crash the name holds the old contents or the whole of the new.
 * Write to fd, then finish with the result of the writing: a failure abandons the new file.
 * One process at a time may replace a given name.
 */
#define FILE_TEMPORARY_SUFFIX ".tally-new"

struct file_replacement {
	int dir, fd;
	const char *name;
	char temporary[256];
};

int file_replace_begin(struct file_replacement *r, int dir, const char *name, mode_t mode);
int file_replace_finish(struct file_replacement *r, int result);
int file_replace(int dir, const char *name, const struct buf *contents, mode_t mode);

/* If "name" is that of a replacement's temporary file, cuts it down to the name to be replaced. */
char *file_replaced_by(char *name);

/* flock(), but it gives up after a few seconds: anyone who can read the file can hold it. */
void file_take_turn(int fd);

/* Adds the names in a directory, but for "." and "..". */
int file_list(int dir, const char *path, struct strlist *names);

/* Visits the names in a folder, following no link to it.  False if it is there but unreadable. */
bool file_for_each(int parent, const char *folder,
		   void (*each)(int dir, const char *name, void *context), void *context);

/* Fills descriptors 0 to 2 if they are closed, so that no file of ours takes their place. */
void file_reserve_standard_fds(void);

/* Closes every descriptor from the first on, but one. */
void file_close_all(int first, int keep);

static inline bool file_is_same(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Whether path is still a name of the file that fd has open. */
bool file_is_at(int fd, int dir, const char *path);

/* Whether the file's size or time of modification is no longer as in "before". */
bool file_was_written(int fd, const struct stat *before);

#endif
