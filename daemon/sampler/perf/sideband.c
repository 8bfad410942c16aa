/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/perf/sideband.h"

#include <sys/sysmacros.h>

static uint32_t take32(struct cursor *in, bool big_endian)
{
	return (uint32_t)cursor_uint(in, 4, big_endian);
}

static uint64_t take64(struct cursor *in, bool big_endian)
{
	return cursor_uint(in, 8, big_endian);
}

static void take_region(struct cursor *in, bool big_endian, bool with_inode, struct region *region)
{
	region->start = take64(in, big_endian);
	region->end = region->start + take64(in, big_endian);
	region->offset = take64(in, big_endian);
	/* Linux 2.6.32 gives it in pages.  One in bytes is always a multiple of their size. */
	if (!with_inode && region->offset % (uint64_t)sysconf(_SC_PAGESIZE))
		region->offset *= (uint64_t)sysconf(_SC_PAGESIZE);
	if (with_inode) {
		uint32_t major = take32(in, big_endian), minor = take32(in, big_endian);

		region->file.device = makedev(major, minor);
		region->file.inode = take64(in, big_endian);
		region->file.generation = (uint32_t)take64(in, big_endian);
		take64(in, big_endian); /* the protection and the flags */
	}
	region->file.path = cursor_string(in);
	/* The kernel could not give the name.  That leaves a gap, which /proc can fill. */
	if (strcmp(region->file.path, "//toolong") == 0 ||
	    strcmp(region->file.path, "//enomem") == 0)
		region->file.path = NULL;
}

int perf_sideband_read(const struct perf_event_header *record, struct cursor in, bool big_endian,
		       bool exec_flag, struct sideband *out)
{
	bool has_parent = record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT;

	out->tgid = take32(&in, big_endian);
	out->parent_tgid = has_parent ? take32(&in, big_endian) : 0;
	out->tid = take32(&in, big_endian);
	out->parent_tid = has_parent ? take32(&in, big_endian) : 0;
	if (has_parent) {
		out->type = record->type == PERF_RECORD_FORK ? SIDEBAND_FORK : SIDEBAND_EXIT;
	} else if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) {
		out->type = SIDEBAND_MMAP;
		take_region(&in, big_endian, record->type == PERF_RECORD_MMAP2, &out->region);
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

int perf_sideband_decode(const struct perf_event_header *record, bool exec_flag,
			 struct sideband *out)
{
	return perf_sideband_read(record, cursor_over(record + 1, record->size - sizeof(*record)),
				  HOST_IS_BIG_ENDIAN, exec_flag, out);
}
