/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/images/jitdump.h"

#include "libutil/os/clock.h"
#include "libutil/os/file.h"

#define MAGIC 0x4a695444
#define COUNTS_CYCLES 1		   /* a flag of the header */
#define MAX_LINES_SIZE (256 << 10) /* of one record */
#define MAX_CODE_SIZE (16 << 20)
#define ENTRY_SIZE 17 /* at least */
#define SAME_FILE "\xff"

/* V8 counts its lines from the start of the ELF file that perf would make of the code. */
#define V8_PADDING 0xdeadbeef
#define V8_LINE_BIAS 0x40

enum {
	CODE_LOAD,
	CODE_MOVE,
	CODE_LINES
};

/* All is in the byte order of the machine. */
struct record {
	uint32_t type, size;
	uint64_t time;
	union {
		struct {
			uint64_t ids, mapped_at, start, size, serial;
			char name[1024]; /* and then the code */
		} load;
		struct {
			uint64_t ids, mapped_at, from, start, size;
		} move;
		struct {
			uint64_t start, count;
			char entries[1];
		} lines;
	};
};

bool jitdump_open(struct jitdump *dump, int fd)
{
	struct {
		uint32_t magic, version, size, machine, padding, pid;
		uint64_t time, flags;
	} header;

	if (file_read_at(fd, &header, sizeof(header), 0) < 0 || header.magic != MAGIC)
		return false;
	*dump = (struct jitdump){ fd, MAX(header.size, sizeof(header)),
				  header.padding == V8_PADDING ? V8_LINE_BIAS : 0,
				  !(header.flags & COUNTS_CYCLES) };
	return true;
}

/* Windows go by the uptime.  A time that is yet to come is of some other clock, and gives 0. */
static void add_code(const struct jitdump *dump, const struct record *r, uint64_t start,
		     uint64_t size, struct buf *lines)
{
	uint64_t uptime_ms = clock_uptime_ms(), now = clock_ns();

	buf_printf(lines, "%" PRIx64 " %" PRIx64 "@%" PRIu64, start, size,
		   dump->has_times && r->time && r->time <= now
			   ? uptime_ms - MIN((now - r->time) / NS_PER_MS, uptime_ms)
			   : 0);
}

static bool is_at_entry(struct cursor in, const struct record *r)
{
	return in.left < ENTRY_SIZE ||
	       cursor_uint(&in, 8, HOST_IS_BIG_ENDIAN) - r->lines.start < MAX_CODE_SIZE;
}

/*
 * Each entry is an address, a line, a column and a file.  Node 20 writes freed memory for most
 * files, with NULs in it.  Only the length of such a name is right, and the next entry shows that.
 */
static void add_lines(const struct jitdump *dump, const struct record *r, uint64_t at,
		      struct buf *lines)
{
	const size_t skip = offsetof(struct record, lines.entries),
		     size = MIN(r->size - skip, MAX_LINES_SIZE);
	uint8_t *entries = malloc(size);
	struct cursor in = cursor_over(
		entries,
		entries && file_read_at(dump->fd, entries, size, at + skip) == 0 ? size : 0);
	const char *last = "";

	for (uint64_t left = r->lines.count; left && in.left; left--) {
		uint64_t address = cursor_uint(&in, 8, HOST_IS_BIG_ENDIAN) - dump->line_bias;
		uint32_t line = (uint32_t)cursor_uint(&in, 4, HOST_IS_BIG_ENDIAN);
		const char *file = cursor_take(&in, 4) ? cursor_string(&in) : "";
		bool is_same = strcmp(file, SAME_FILE) == 0 || strcmp(file, last) == 0;
		size_t garbled = 0;

		if (in.bad)
			break;
		for (; !is_at_entry(in, r); cursor_take(&in, 1))
			garbled = (size_t)((const char *)in.at - file);
		buf_printf(lines, "%" PRIx64 " 0:%" PRIu32 " ", address, line);
		if (garbled && left > 1)
			buf_printf(lines, "?%zu\n", garbled);
		else
			buf_printf(lines, "%.*s\n",
				   is_same || garbled ? 0 : (int)strcspn(file, "\r\n"), file);
		last = garbled ? "" : is_same ? last : file;
	}
	free(entries);
}

uint64_t jitdump_read_record(const struct jitdump *dump, uint64_t at, uint64_t end,
			     struct buf *lines)
{
	struct record r = { 0 };

	if (at >= end || file_read_at(dump->fd, &r, (size_t)MIN(end - at, sizeof(r) - 1), at) < 0 ||
	    r.size < offsetof(struct record, load) || r.size > end - at)
		return 0;
	if (r.type == CODE_LOAD && r.size > offsetof(struct record, load.name)) {
		add_code(dump, &r, r.load.start, r.load.size, lines);
		buf_printf(lines, " %.*s\n", (int)strcspn(r.load.name, "\r\n"), r.load.name);
	} else if (r.type == CODE_MOVE && r.size >= offsetof(struct record, load.name)) {
		add_code(dump, &r, r.move.start, r.move.size, lines);
		buf_printf(lines, "<%" PRIx64 " moved\n", r.move.from);
	} else if (r.type == CODE_LINES && r.size > offsetof(struct record, lines.entries)) {
		add_lines(dump, &r, at, lines);
	}
	return at + r.size;
}
