/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the readers of counts, of stacks and of calls share. */
#ifndef TALLY_REPORT_MODEL_SELECT_LOADER_H
#define TALLY_REPORT_MODEL_SELECT_LOADER_H

#include "libdb/session/reader.h"
#include "report/model/resolve.h"
#include "report/model/select/spec.h"

enum merge {
	MERGE_CPU = 1,
	MERGE_TID = 2,
	MERGE_TGID = 4,
	MERGE_LIB = 8,
	MERGE_UNIT_MASK = 16,
};

struct load_options {
	const char *session_dir;
	unsigned merge;
	bool exclude_dependent;
	bool by_host;
	bool only_metadata;
	enum time_kind time;
	uint64_t by;   /* the attributes to keep apart, if not the usual ones */
	unsigned what; /* RESOLVE_*: no more detail is kept than this needs */
	const struct search *search;
};

struct loader {
	struct profile *profile;
	const struct spec *spec;
	const struct load_options *options;
	const char *session_dir; /* of the session being read */
	struct db_snapshot *snapshot;
	const struct db_file *file; /* being read */
	const char *root;	    /* of the archive that it is in, or NULL */
	struct intmap functions;    /* see loader_location() */
	const struct image *latest_image;
	struct symbol *latest;
	uint32_t latest_location;

	/* Pairs: a path in this session, and the path of the same build in an earlier one. */
	struct strlist aliases;

	struct db_span *spans; /* one for each of the session's windows */
	uint32_t *interval_of; /* likewise: its index in the profile, or DB_NONE if not selected */
	size_t window_count;
	uint64_t first_window; /* of the block being read */
	uint32_t window_flags;
	uint32_t interval;  /* of the samples being read; DB_NONE if they have no window */
	uint64_t period_ns; /* of those last selected, if the profile is timed; 0 for waits */
};

void loader_choose_windows(struct loader *l, const struct db_snapshot *snapshot);

/* Sets "first_window" and "window_flags" for a block.  False if none of its windows is selected. */
bool loader_enter_block(void *loader, const struct db_stamp *stamp);

/* Sets "interval" for one of the block's windows, counted from 0.  False if it is not selected. */
bool loader_enter_window(struct loader *l, uint64_t window);

/* What a context has for "interval", for the samples being read. */
static inline uint32_t loader_context_interval(const struct loader *l)
{
	if (!(l->options->what & (RESOLVE_INTERVALS | RESOLVE_SLICES)))
		return 0;
	return l->interval == DB_NONE || (l->options->what & RESOLVE_INTERVALS)
		       ? l->interval
		       : l->profile->intervals[l->interval].slice;
}

/* Gives the profile those of a run's events that its kind of time has. */
void loader_add_events(struct loader *l, const struct db_run *run);

/* The key under which samples of an event count, or 0 if they are of another kind of time. */
uint32_t loader_event_key(struct loader *l, uint32_t key);

/* What the samples last selected add to the profile.  In a timed one, nanoseconds for now. */
static inline struct stack_weight loader_weigh(const struct loader *l, struct stack_weight stored)
{
	if (!profile_is_timed(l->profile))
		return stored;
	return (struct stack_weight){ l->period_ns ? stored.count * l->period_ns : stored.value,
				      stored.count };
}

/* When all has been read.  Fails if waits are wanted and none were recorded. */
int loader_finish_time(struct loader *l, struct errmsg *err);

/* The region is for anonymous code. */
struct image *loader_image(struct loader *l, const struct db_image *image,
			   const struct db_context *region);

/* The context for samples in an image, or NULL if they are not selected. */
const struct context *loader_select(struct loader *l, const struct db_image *image, uint32_t event,
				    struct db_context recorded);

/*
 * The number of the offset's location.  In a large profile whose report shows no addresses, one
 * location stands for all of a function.  In generated code the result depends on the window.
 */
uint32_t loader_location(struct loader *l, struct image *image, uint64_t offset);

/*
 * Reads a block of stacks.  The blocks of counts have the same samples without callers, so each is
 * subtracted there and added with its stack.  Returns 0 or -errno.
 */
int loader_take_stacks(struct loader *l, struct cursor in);

#endif
