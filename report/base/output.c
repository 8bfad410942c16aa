/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/base/output.h"

#include <elf.h>

#include "libutil/os/file.h"
#include "libutil/os/path.h"
#include "report/base/memory.h"

/* No report is an ELF file, so that is a slip, and one that would cost a program. */
static bool is_elf(const char *path)
{
	char magic[SELFMAG];
	struct stat st;
	bool found;
	int fd;

	if (stat(path, &st) < 0 || !S_ISREG(st.st_mode) ||
	    (fd = file_open_regular(AT_FDCWD, path, &st)) < 0)
		return false;
	found = file_read_at(fd, magic, SELFMAG, 0) == 0 && memcmp(magic, ELFMAG, SELFMAG) == 0;
	close(fd);
	return found;
}

bool output_is_replaceable(const char *path, const char *mark)
{
	static char tail[64 << 10];
	struct stat st;
	int fd = file_open_regular(AT_FDCWD, path, &st);
	size_t size = fd < 0 ? 0 : (size_t)MIN((uint64_t)st.st_size, sizeof(tail));
	bool found;

	if (fd < 0)
		return fd == -ENOENT;
	found = file_read_at(fd, tail, size, (uint64_t)st.st_size - size) == 0 &&
		memmem(tail, size, mark, strlen(mark));
	close(fd);
	return found;
}

FILE *output_open(const char *path, struct errmsg *err)
{
	int fd;

	if (!path)
		return stdout;
	if (is_elf(path)) {
		errmsg_set(err, 0,
			   "%s is a binary, and will not be overwritten; give -o another file",
			   path);
		return NULL;
	}
	fd = path_open(AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
	if (fd >= 0)
		return memory_check(fdopen(fd, "w"));
	errmsg_file(err, fd, "cannot write %s", path);
	return NULL;
}

int output_close(FILE *out, const char *path, struct errmsg *err)
{
	bool failed = fflush(out) != 0 || ferror(out);
	int error = errno;

	if (path && fclose(out) != 0 && !failed) {
		failed = true;
		error = errno;
	}
	/* Whoever closed the pipe has seen all that they wanted to. */
	if (!failed || error == EPIPE)
		return 0;
	return errmsg_file(err, error ? -error : -EIO, "cannot write %s",
			   path ? path : "to standard output");
}

void output_line(FILE *out, const char *prefix, const char *text)
{
	fputs(prefix, out);
	text_print(out, text);
	putc('\n', out);
}

const char *output_command_line(int argc, char *const *argv)
{
	struct buf line = { 0 };

	for (int i = 0; i < argc; i++)
		buf_printf(&line, "%s%s", i ? " " : "", argv[i]);
	return memory_intern_taken(buf_take(&line));
}
