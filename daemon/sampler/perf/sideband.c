/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/perf/sideband.h"

#include <sys/sysmacros.h>

struct mmap_fields {
	uint32_t tgid, tid;
	uint64_t start, size, offset;
};

/* What PERF_RECORD_MMAP2 adds. */
struct inode_fields {
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
};

struct comm_fields {
	uint32_t tgid, tid;
};

struct task_fields {
	uint32_t tgid, parent_tgid, tid, parent_tid;
};

/* Records are aligned to 8 bytes, and so are all of these.  NULL if the record is too short. */
#define TAKE(in, type) ((const type *)(const void *)cursor_take(in, sizeof(type)))

static void deliver_mapping(struct tasks *tasks, struct cursor *in, bool with_inode, uint64_t time)
{
	const struct mmap_fields *map = TAKE(in, struct mmap_fields);
	const struct inode_fields *file = with_inode ? TAKE(in, struct inode_fields) : NULL;
	struct region region = { .file.path = cursor_string(in) };

	if (in->bad)
		return;
	region.start = map->start;
	region.end = map->start + map->size;
	region.offset = map->offset;
	if (file) {
		region.file.device = makedev(file->major, file->minor);
		region.file.inode = file->inode;
		region.file.generation = (uint32_t)file->generation;
	}
	/* The kernel could not give the name.  That leaves a gap, which /proc can fill. */
	if (strcmp(region.file.path, "//toolong") == 0 || strcmp(region.file.path, "//enomem") == 0)
		region.file.path = NULL;
	tasks_map(tasks, map->tgid, &region, time);
}

static void deliver_name(struct tasks *tasks, struct cursor *in, bool may_be_exec, bool is_exec,
			 uint64_t time)
{
	const struct comm_fields *task = TAKE(in, struct comm_fields);
	const char *comm = cursor_string(in);

	if (in->bad)
		return;
	if (is_exec)
		tasks_exec(tasks, task->tgid, comm, time);
	else if (may_be_exec && task->tgid == task->tid)
		tasks_maybe_exec(tasks, task->tgid, comm, time);
	else
		tasks_rename(tasks, task->tgid, task->tid, comm);
}

static void deliver_task(struct tasks *tasks, struct cursor *in, bool is_fork, uint64_t time)
{
	const struct task_fields *task = TAKE(in, struct task_fields);

	if (task && is_fork)
		tasks_fork(tasks, task->parent_tgid, task->parent_tid, task->tgid, task->tid, time);
	else if (task)
		tasks_exit(tasks, task->tid, time);
}

bool perf_news_deliver(struct tasks *tasks, const struct perf_event_header *record, bool exec_flag,
		       uint64_t time)
{
	struct cursor in = cursor_over(record + 1, record->size - sizeof(*record));

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		deliver_mapping(tasks, &in, record->type == PERF_RECORD_MMAP2, time);
		break;
	case PERF_RECORD_COMM:
		deliver_name(tasks, &in, !exec_flag, record->misc & PERF_RECORD_MISC_COMM_EXEC,
			     time);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		deliver_task(tasks, &in, record->type == PERF_RECORD_FORK, time);
		break;

	default:
		break;
	}
	return !in.bad;
}
