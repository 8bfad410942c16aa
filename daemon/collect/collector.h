/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is behind the sink: the processes, the images and the store. */
#ifndef TALLY_DAEMON_COLLECT_COLLECTOR_H
#define TALLY_DAEMON_COLLECT_COLLECTOR_H

#include "daemon/collect/callgraph.h"
#include "daemon/collect/contexts.h"
#include "daemon/collect/sink.h"
#include "daemon/collect/store.h"
#include "daemon/collect/watchers.h"
#include "daemon/images/kernel/kernel.h"
#include "daemon/tasks/jitmaps.h"
#include "daemon/tasks/tasks.h"

struct collector {
	struct tasks tasks;
	struct store store;

	struct contexts contexts;
	struct strlist filter;
	struct htable images;
	struct binaries binaries;
	struct kernel kernel;
	struct image *unknown;
	struct jitmaps jitmaps;
	struct callgraph callgraph;
	struct watchers watchers;
};

/* The sink is the collector itself, under a type that samplers cannot look into. */
static inline struct sink *collector_sink(struct collector *c)
{
	return (struct sink *)c;
}

static inline struct collector *collector_of(struct sink *sink)
{
	return (struct collector *)sink;
}

void collector_init(struct collector *c, struct store_clock clock);

/*
 * "local" says that the samples come from this machine, whose /proc can then be asked.  The store
 * is opened separately.  collector_free() is safe after a failure.
 */
int collector_configure(struct collector *c, const struct settings *settings, bool local,
			struct errmsg *err);

/* Records these attributes, as CONTEXT_ bits.  Before the first sample. */
void collector_set_context(struct collector *c, unsigned wanted);
void collector_free(struct collector *c);

/* Paces the drains by what has come since the last call.  Once before each sleep. */
void collector_note_drain(struct collector *c, uint64_t now);

/* The longest time between drains that its attributes allow. */
uint64_t collector_drain_interval_ns(const struct collector *c, uint64_t now);

/* Does the slow work that draining has queued.  After each drain, and never from a pause. */
void collector_work(struct collector *c, struct db_pause pause);

/* Puts in the session what reports will not find elsewhere.  Before each flush. */
void collector_keep(struct collector *c, struct db_pause pause);

#endif
