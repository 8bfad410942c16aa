/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The real collector behind ring buffers that a test fills as the kernel would.  Its session
 * directory is the working directory.
 */
#ifndef TALLY_TESTS_SUPPORT_RIG_H
#define TALLY_TESTS_SUPPORT_RIG_H

#include "daemon/collect/collector.h"
#include "daemon/sampler/perf/stream.h"
#include "libdb/session/reader.h"

#define RIG_CPUS 4
#define RIG_MAX_DEPTH 127

struct rig {
	struct settings settings;
	struct session session;
	struct db_run run;
	struct collector collector;
	struct perf_stream stream;
	struct perf_callers callers;
	uint64_t time; /* of the latest record */
};

/* filter may be NULL. */
void rig_open(struct rig *rig, const char *separate, const char *filter, size_t memory);
void rig_set_cpus(struct rig *rig, unsigned cpus); /* before any record */
void rig_want_stacks(struct rig *rig);		   /* likewise */
void rig_close(struct rig *rig);

/* Each writes one record, later than all before it.  They drain first if a ring is half full. */
void rig_sample(struct rig *rig, unsigned cpu, uint32_t tgid, uint32_t tid, uint64_t address,
		bool kernel);
void rig_stack(struct rig *rig, unsigned cpu, uint32_t tgid, uint32_t tid, const uint64_t *frames,
	       size_t depth); /* a user sample with its callers, which needs rig_want_stacks() */
void rig_fork(struct rig *rig, unsigned cpu, uint32_t parent, uint32_t tgid, uint32_t tid);
void rig_exec(struct rig *rig, unsigned cpu, uint32_t tgid);
void rig_map(struct rig *rig, unsigned cpu, uint32_t tgid, uint64_t start, uint64_t size,
	     const char *path);
void rig_exit(struct rig *rig, unsigned cpu, uint32_t tgid, uint32_t tid);
void rig_lost(struct rig *rig, unsigned cpu, bool sideband, uint64_t count);

/* The whole life of a process that runs the program, a library and the kernel. */
void rig_short_process(struct rig *rig, uint32_t pid, const char *program, unsigned samples);

void rig_dump(struct rig *rig);
void rig_reset(struct rig *rig);

/* What is committed for an image, or with NULL for all. */
uint64_t rig_stored(const char *image);
uint64_t rig_stored_in(const char *folder, const char *image);

/* The same, but that damage is allowed.  The caller closes the snapshot. */
uint64_t rig_read(struct db_snapshot *snapshot, const char *folder, const char *image);

#endif
