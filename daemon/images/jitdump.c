/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/images/jitdump.h"

#include "libutil/os/file.h"

#define MAGIC 0x4a695444
#define CODE_LOAD 0
#define RECORD_HEADER 16

/* In the byte order of the machine.  The name follows, and then the code. */
struct code_load {
	uint32_t type, size;
	uint64_t time;
	uint32_t pid, tid;
	uint64_t mapped_at, start, code_size, serial;
	char name[1024];
};

uint64_t jitdump_first_record(int fd)
{
	struct {
		uint32_t magic, version, size;
	} header;

	return file_read_at(fd, &header, sizeof(header), 0) == 0 && header.magic == MAGIC
		       ? header.size
		       : 0;
}

uint64_t jitdump_read_record(int fd, uint64_t at, uint64_t end, struct buf *line)
{
	struct code_load r = { 0 };

	if (at >= end || file_read_at(fd, &r, (size_t)MIN(end - at, sizeof(r) - 1), at) < 0 ||
	    r.size < RECORD_HEADER || r.size > end - at)
		return 0;
	if (r.type == CODE_LOAD && r.size > offsetof(struct code_load, name))
		buf_printf(line, "%" PRIx64 " %" PRIx64 " %.*s", r.start, r.code_size,
			   (int)strcspn(r.name, "\r\n"), r.name);
	return at + r.size;
}
