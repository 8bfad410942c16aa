/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Where samplers deliver.  The collector attributes each sample at once, while its mapping is still
 * known, applies --image and --separate, and counts it.
 *
 * A sampler enters every sample that it reads in the books as taken, and then either passes it to
 * collector_sample() or enters it as lost.  It reports news of processes to "tasks".
 */
#ifndef TALLY_DAEMON_COLLECT_COLLECTOR_H
#define TALLY_DAEMON_COLLECT_COLLECTOR_H

#include "daemon/collect/callgraph.h"
#include "daemon/collect/store.h"
#include "daemon/collect/watchers.h"
#include "daemon/images/kernel/kernel.h"
#include "daemon/tasks/jitmaps.h"
#include "daemon/tasks/tasks.h"

enum sample_mode {
	SAMPLE_USER,
	SAMPLE_KERNEL,
	SAMPLE_ELSEWHERE, /* a hypervisor or a guest */
};

struct sample {
	uint64_t address;
	uint64_t time; /* on the monotonic clock */
	uint32_t tgid, tid, cpu;
	uint32_t event;	 /* an index into the run's events */
	uint32_t weight; /* how many samples this stands for; not 0 */
	enum sample_mode mode;
	const struct callers *callers; /* NULL unless stacks are recorded */
};

/*
 * Where the last sample went, if the next ones of its thread, CPU and event that fall in the same
 * range would go the same way.  Until anything else is delivered, a sampler may add them to the
 * rows itself, and then enter their number with collector_took_lane().
 */
struct lane {
	uint64_t start, size; /* of the addresses; size is 0 if there is no lane */
	uint64_t bias;	      /* from an address to its offset */
	uint32_t context;
	struct image_counts *counts;
};

struct collector {
	struct lane lane;
	struct tasks tasks;
	struct store store;

	unsigned separate;
	struct strlist filter;
	struct htable images;
	struct binaries binaries;
	struct kernel kernel;
	struct image *unknown;
	struct jitmaps jitmaps;
	struct callgraph callgraph;
	struct watchers watchers;
};

void collector_init(struct collector *c);

/*
 * "local" says that the samples come from this machine, whose /proc can then be asked.  The store
 * is opened separately.  collector_free() is safe after a failure.
 */
int collector_configure(struct collector *c, const struct settings *settings, bool local,
			struct errmsg *err);
void collector_free(struct collector *c);

/* Does the slow work that draining has queued.  After each drain, and never from a pause. */
void collector_work(struct collector *c, struct db_pause pause);

/* Puts in the session what reports will not find elsewhere.  Before each flush. */
void collector_keep(struct collector *c, struct db_pause pause);

static inline struct stats *collector_books(struct collector *c)
{
	return store_books(&c->store);
}

void collector_sample(struct collector *c, const struct sample *sample);

static inline void collector_took_lane(struct collector *c, uint64_t samples)
{
	c->lane.counts->samples += samples;
	collector_books(c)->n[STAT_RECORDED] += samples;
}

/* For samplers that know the mapping themselves; it is NULL if there is none. */
void collector_sample_in(struct collector *c, const struct sample *sample, struct mapping *mapping);

/* For samplers that know only that the address is in no file. */
void collector_sample_without_file(struct collector *c, const struct sample *sample);

/* Enters samples in the books as taken and, for this cause, lost. */
void collector_lost(struct collector *c, enum stat_id cause, uint64_t samples);

#endif
