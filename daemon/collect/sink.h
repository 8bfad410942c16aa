/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The sink is all that a sampler sees of the collector.  It takes samples, and the sideband
 * records that say what code each process has.  Both come in order of time, on the monotonic clock.
 *
 * A sampler passes each sample that it reads to one of sink_sample() and its kin, or sink_lost().
 * All of those count it as taken.  One that polls a thread sends SIDEBAND_STOPPED before each
 * sample, so that an exec is noticed and the mappings are read from /proc.
 */
#ifndef TALLY_DAEMON_COLLECT_SINK_H
#define TALLY_DAEMON_COLLECT_SINK_H

#include "daemon/unwind/arch.h"
#include "libdb/format/context.h"
#include "libdb/session/writer.h"
#include "libutil/ipc/stats.h"
#include "libutil/os/procfs.h"
#include "libutil/os/selection.h"

struct sink;
struct mapping;
struct wait_site;

enum sample_mode {
	SAMPLE_USER,
	SAMPLE_KERNEL,
	SAMPLE_ELSEWHERE, /* a hypervisor or a guest */
};

struct sample {
	uint64_t time;
	uint32_t event; /* an index into the run's events */
	uint32_t count; /* how many samples this stands for; not 0 */
	uint64_t value; /* a weight; 0 where the count and the period imply it */

	uint32_t tgid, tid, cpu;

	/* Or NULL, which is faster.  The collector adds the program and the thread to a copy. */
	const struct db_context *attributes;

	uint64_t address;
	enum sample_mode mode;
	const struct callers *callers; /* NULL unless stacks are recorded */
};

void sink_sample(struct sink *sink, const struct sample *sample);

/*
 * Several that differ only in their addresses and times, which lie "stride" bytes apart; "time" may
 * be NULL.  More than one must each have a count of 1, and no value or callers.
 */
void sink_samples(struct sink *sink, struct sample *sample, const uint64_t *address,
		  const uint64_t *time, size_t stride, size_t count);

/* For samplers that know the mapping themselves, which is NULL if there is none. */
void sink_sample_in(struct sink *sink, const struct sample *sample, struct mapping *mapping);

/* For samplers that know only that the address is in no file. */
void sink_sample_without_file(struct sink *sink, const struct sample *sample);

/* These numbers index tables. */
enum thread_state {
	THREAD_RUNNING,
	THREAD_RUNNABLE,
	THREAD_SLEEPING,
	THREAD_DISK,   /* in an uninterruptible wait */
	THREAD_UNSEEN, /* off the CPU, and gone before it was looked at */
};

/*
 * Attributes and unwinds a sample now, and keeps that as the site of a wait whose length is not
 * known yet.  Its count and value are ignored.  NULL if it is filtered, or memory runs out.
 */
struct wait_site *sink_keep_site(struct sink *sink, const struct sample *sample);
void sink_free_site(struct wait_site *site); /* takes NULL */

/* Records the time between two moments, in each window that it covers. */
void sink_wait(struct sink *sink, const struct wait_site *site, enum thread_state state,
	       uint64_t from, uint64_t to);

/* The cause is one of STAT_LOST_*, or STAT_FILTERED. */
void sink_lost(struct sink *sink, enum stat_id cause, uint64_t samples);

/* Adds to any other of the statistics. */
void sink_count(struct sink *sink, enum stat_id id, uint64_t amount);

/* Each type uses the fields that it names, beside the time, the tgid and the tid. */
struct sideband {
	enum sideband_type {
		SIDEBAND_FORK,	     /* parent_tgid, parent_tid */
		SIDEBAND_EXEC,	     /* name */
		SIDEBAND_MAYBE_EXEC, /* name; from a kernel that does not tell it from a renaming */
		SIDEBAND_COMM,	     /* name */
		SIDEBAND_MMAP,	     /* region */
		SIDEBAND_EXIT,
		SIDEBAND_LOST, /* records up to now may be missing, so mappings are invalid */
		SIDEBAND_SCAN, /* the process, or with a tgid of 0 each, is to be read from /proc */

		/* For samplers that report no forks and execs. */
		SIDEBAND_TASK,	  /* name or NULL; and mapping, that of its program, or NULL */
		SIDEBAND_STOPPED, /* name; its pc in region.start, or 0 to check all maps */
		SIDEBAND_MAPPING, /* mapping, which the task has now; or NULL, to forget them all */

		/* Of the kernel's modules, which the collector otherwise polls for. */
		SIDEBAND_MODULES_CHANGED,
		SIDEBAND_MODULES_REPORTED, /* from now on, by these: */
		SIDEBAND_MODULE_COMING,	   /* name, region and init_region */
		SIDEBAND_MODULE_LIVE,	   /* name */
		SIDEBAND_MODULE_GOING,	   /* name */
		SIDEBAND_MODULES_MISSED,
	} type;
	uint64_t time;
	uint32_t tgid, tid, parent_tgid, parent_tid;
	const char *name;
	struct region region, init_region;
	const struct mapping *mapping;
};

void sink_sideband(struct sink *sink, const struct sideband *record);
#define SINK_SIDEBAND(sink, ...) sink_sideband(sink, &(struct sideband){ .type = __VA_ARGS__ })

/*
 * Makes *mapping, which starts as NULL, that of a region; or frees it, for a region of NULL.  The
 * ctime is the file's, in ns.  With SINK_FILE_GONE, a mapping keeps what it has.
 */
void sink_set_mapping(struct sink *sink, struct mapping **mapping, const struct region *region,
		      int64_t ctime_ns);
#define SINK_FILE_GONE INT64_MIN

/*
 * For open(): whether /proc is to fill gaps (by default it is), and how much older than its time a
 * sample may be.
 */
void sink_configure(struct sink *sink, bool reads_proc, uint64_t lag_ns);

/* Makes it pass over the samples of all other processes, as if those had not been taken. */
void sink_select(struct sink *sink, const struct selection *selection);

/*
 * For samplers that have only offsets in the kernel: sets the address to add.  False without
 * memory.
 */
bool sink_kernel_base(struct sink *sink, uint64_t *base);

/* What a sampler may go by. */
struct sink_status {
	uint64_t sideband_lost_until;
	uint64_t binaries_met;
	bool has_fresh_binaries; /* which may soon be overwritten */
};

struct sink_status sink_status(struct sink *sink);

/* A time between drains that can cost only a small part of the profile, whatever starts in it. */
uint64_t sink_safe_sleep_ns(struct sink *sink, uint64_t now);

/*
 * The time of the last sample with a script, or of the last that had none of it captured.  The rest
 * is read from the process when a sample is delivered, so drains had better be prompt.
 */
uint64_t sink_script_time(struct sink *sink, bool uncaptured);
#define SINK_SCRIPT_PATIENCE_NS UINT64_C(1000000000) /* for so long, more are expected */

/* When the thread exited: UINT64_MAX if it has not, and 0 if it is not known. */
uint64_t sink_exit_time(struct sink *sink, uint32_t tgid, uint32_t tid);

/* Checks the last process that was sampled for mremap().  The pause has to deliver all sideband. */
void sink_check_mappings(struct sink *sink, struct db_pause pause);

#endif
