/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/perf/sideband.h"

#include <sys/sysmacros.h>

/* Records are in the machine's byte order. */
static uint32_t take32(struct cursor *in)
{
	return (uint32_t)cursor_uint(in, 4, HOST_IS_BIG_ENDIAN);
}

static uint64_t take64(struct cursor *in)
{
	return cursor_uint(in, 8, HOST_IS_BIG_ENDIAN);
}

static void take_region(struct cursor *in, bool with_inode, struct region *region)
{
	region->start = take64(in);
	region->end = region->start + take64(in);
	region->offset = take64(in);
	/* Linux 2.6.32 gives it in pages.  One in bytes is always a multiple of their size. */
	if (!with_inode && region->offset % (uint64_t)sysconf(_SC_PAGESIZE))
		region->offset *= (uint64_t)sysconf(_SC_PAGESIZE);
	if (with_inode) {
		uint32_t major = take32(in), minor = take32(in);

		region->file.device = makedev(major, minor);
		region->file.inode = take64(in);
		region->file.generation = (uint32_t)take64(in);
		take64(in); /* the protection and the flags */
	}
	region->file.path = cursor_string(in);
	/* The kernel could not give the name.  That leaves a gap, which /proc can fill. */
	if (strcmp(region->file.path, "//toolong") == 0 ||
	    strcmp(region->file.path, "//enomem") == 0)
		region->file.path = NULL;
}

int perf_sideband_decode(const struct perf_event_header *record, bool exec_flag,
			 struct sideband *out)
{
	struct cursor in = cursor_over(record + 1, record->size - sizeof(*record));
	bool has_parent = record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT;

	out->tgid = take32(&in);
	out->parent_tgid = has_parent ? take32(&in) : 0;
	out->tid = take32(&in);
	out->parent_tid = has_parent ? take32(&in) : 0;
	if (has_parent) {
		out->type = record->type == PERF_RECORD_FORK ? SIDEBAND_FORK : SIDEBAND_EXIT;
	} else if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) {
		out->type = SIDEBAND_MMAP;
		take_region(&in, record->type == PERF_RECORD_MMAP2, &out->region);
	} else if (record->type == PERF_RECORD_COMM) {
		out->type = record->misc & PERF_RECORD_MISC_COMM_EXEC ? SIDEBAND_EXEC
			    : !exec_flag && out->tgid == out->tid     ? SIDEBAND_MAYBE_EXEC
								      : SIDEBAND_COMM;
		out->name = cursor_string(&in);
	} else {
		return 0;
	}
	return in.bad ? -1 : 1;
}
