/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The model that every format is made from: samples, each with its context and frames. */
#ifndef TALLY_REPORT_MODEL_PROFILE_H
#define TALLY_REPORT_MODEL_PROFILE_H

#include "libdb/aggregate/stacks.h"
#include "libdb/session/reader.h"
#include "libutil/base/intern.h"
#include "report/model/calls.h"
#include "report/symbols/image.h"

struct event {
	uint32_t key;
	struct eventspec spec;
	const char *label; /* its name; or all of its specification, if another has that name */
	const char *description;
	uint64_t period; /* the events that a sample is worth in the last run; 0 if not known */
	uint64_t total;
};

/* The events between two samples: the count that was asked for, or else what a frequency gave. */
static inline uint64_t profile_event_count(const struct event *event)
{
	return event->spec.count ? event->spec.count : event->period;
}

/* Where samples were taken.  Its strings are interned. */
struct origin {
	const char *host, *labels;
	uint64_t period_ns; /* of a clock; 0 if not known */
	struct origin *next;
};

/*
 * A window of time that has been selected.  Neighbours in one run make up a slice, so that a
 * session of any length has a few hundred of those at most, but at least one for each run.
 */
struct interval {
	uint64_t start_ms, end_ms;
	const struct origin *origin; /* NULL after damage */
	uint64_t lost;
	uint64_t uptime_ms; /* at its end */
	uint32_t run;	    /* its number in the profile, or 0 after damage */
	uint32_t slice;	    /* the index of the first interval in its slice */
	bool goes_on;	    /* from the one before, in the same flush */
};

/* The attributes that are kept apart and not merged.  In text, each set is a group of columns. */
struct attribute_set {
	const struct event *event;
	const struct origin *origin;	     /* NULL unless they are kept apart */
	const struct db_context *attributes; /* from profile_attributes() */
	size_t index;			     /* in profile.sets */
	uint64_t total;
};

/* A sample's application, event, attributes and time.  Equal contexts are equal pointers. */
struct context {
	const char *app; /* interned; the image's own name unless the image is dependent */
	struct attribute_set *set;
	const struct db_context *attributes; /* the set's, and others that the report needs */
	size_t interval; /* its index, or DB_NONE; 0 unless they are kept apart */
	size_t app_rank; /* belongs to profile_fold() */
};

/* An address in an image, or a line of a script. */
struct location {
	uint64_t offset;
	struct image *image;
	uint64_t address;
	const struct symbol *symbol; /* NULL if unnamed */
	struct source_line source;
	struct location *outer; /* what the symbol was inlined in, with the line of that; or NULL */

	/* The function that the struct stack with this serial number last found here. */
	struct function *function;
	unsigned found_by;
	uint32_t first_sample; /* while the profile is loaded: an index plus 1, or 0 */
};

struct sample {
	struct location *at;
	const struct context *context;
	uint64_t count, value; /* see profile_is_timed() */
	uint64_t total;	       /* see stack_add_totals() */
	uint32_t caller; /* a node of the profile's frames; 0 with no stack, or if none were read */
};

/* What a report adds up. */
enum time_kind {
	TIME_CPU,
	TIME_OFF_CPU,
	TIME_WALL,
	TIME_ANY, /* every sample as it is stored, waits too */
};

/* How the samples came to be.  Where runs differ, this is the last.  Strings may be NULL. */
struct metadata {
	struct stats stats;
	const char *sampler, *source, *filter, *host, *labels, *release, *machine, *cpu_name;
	uint64_t period_ns;
	uint64_t least_cycles, most_cycles; /* in a sample, where a frequency chose that */
	uint32_t frequency, separate, cpu_khz, cpu_count;
	struct strlist blind, hosts;
	uint64_t start_ms, end_ms; /* of what is selected */
	uint64_t all_start_ms, all_end_ms;
	uint64_t reduced_until_ms;
	uint32_t window_flags;
	bool mixed; /* runs with different samplers or rates */
	bool by_app;
	bool has_open_runs; /* which lasted as long as someone chose, and not for one command */
	bool has_stacks;    /* among the samples */
	uint32_t depth, stack_limit;
	uint64_t dropped_calls;
	bool committed, damaged;
	bool names_one_binary;
	enum time_kind time, asked_time; /* these differ only under RESOLVE_WAITS */
	const char *sessions;		 /* as the user named them, or NULL */
	const char *narrowing;		 /* the words and options that left samples out, or "" */
	bool has_waits, lacks_waits;	 /* some run was to record them, and some run was not */
	bool lacks_running; /* in wall time, as some run's first event does not measure time */
};

struct profile {
	struct metadata meta;
	struct sample *samples;
	size_t sample_count;
	struct event **events;
	size_t event_count;
	struct attribute_set **sets;
	size_t set_count;
	struct intern_set set_table;
	struct location **location_chunks; /* see profile_location() */
	struct intmap location_index;
	struct htable images;

	/* A root's label says how its stacks end.  Any other node's label is a location. */
	struct stack_tree frames;

	/*
	 * For profile_add_sample().  "by_caller" lists the samples that each had a higher caller
	 * than any before, so it is sorted by caller.
	 */
	struct intmap sample_index;
	uint32_t *by_caller;
	size_t by_caller_count;

	struct calls calls;
	struct interval *intervals;
	size_t interval_count;
	struct origin *origins;
	const struct origin **runs; /* by number less 1; NULL if not selected */
	size_t run_count;
	struct db_snapshot *sessions; /* that it was read from, still open */
	size_t session_count;
	/* In a differential, the old profile, which this owns and whose samples are among ours. */
	struct profile *baseline;
	bool compares_time; /* and not shares; see timediff.h */
};

/* These find the one that the profile has, or add it. */
const struct event *profile_add_event(struct profile *p, const struct db_event *event,
				      uint32_t key);
struct attribute_set *profile_set(struct profile *p, const struct attribute_set *wanted);
struct image *profile_image(struct profile *p, const struct db_image *recorded, const char *name,
			    const char *session_dir);
uint32_t profile_add_location(struct profile *p, struct image *image, uint64_t offset);

#define PROFILE_CHUNK 1024

/* Locations are numbered from 0, and never move. */
static inline struct location *profile_location(const struct profile *p, uint32_t number)
{
	return &p->location_chunks[number / PROFILE_CHUNK][number % PROFILE_CHUNK];
}

static inline uint32_t profile_location_count(const struct profile *p)
{
	return intmap_size(&p->location_index);
}

/* Forgets all samples and locations, and keeps the images. */
void profile_clear_samples(struct profile *p);

/* These two last until exit.  Only the attributes in the mask are kept. */
const struct db_context *profile_attributes(const struct db_context *recorded, uint64_t mask);
const struct context *profile_context(struct context wanted);

/* Adds to an equal sample if there is one.  Only until the profile is first folded. */
void profile_add_sample(struct profile *p, const struct sample *sample);

/* Whether the event counts nanoseconds. */
bool profile_is_clock(const struct eventspec *spec);

/*
 * The nanoseconds that a sample stands for, or 0 if the event does not measure time.  "of_clock" is
 * the period that the run's frequency gives, and serves for an event with no count.
 */
uint64_t profile_period_ns(const struct event *event, uint64_t of_clock);

/*
 * Waits differ in length, so a profile that has them is weighed by time.  Then a sample's count,
 * which all sums and shares go by, is in microseconds; and its value is the number of samples.
 */
static inline bool profile_is_timed(const struct profile *p)
{
	return p->meta.time == TIME_OFF_CPU || p->meta.time == TIME_WALL;
}

#define PROFILE_US_PER_SEC 1e6

/* "samples" or "seconds", and a sum of counts in that unit. */
const char *profile_unit(const struct profile *p);

struct amount_text {
	char text[32];
};

struct amount_text profile_amount(const struct profile *p, uint64_t count);

bool profile_has_values(const struct profile *p);

/* Those of its attribute sets, in their order, for the caller to free. */
const struct event **profile_sampled_events(const struct profile *p, size_t *count);

/* By host, CPU, process, thread and event. */
void profile_order_sets(struct profile *p);

/*
 * Sorts the samples by application, image, symbol, address, attribute set and stack, adds up those
 * that are equal in all of those, and works out the totals.
 */
void profile_fold(struct profile *p);

int profile_compare_samples(const void *left, const void *right);

/* One more than the highest index that the attribute set of a sample can have. */
static inline size_t profile_slots(const struct profile *p)
{
	return p->baseline ? 2 * p->set_count : p->set_count;
}

/* Whether it is of the old side of a differential. */
static inline bool profile_is_old(const struct profile *p, const struct sample *sample)
{
	return sample->context->set->index >= p->set_count;
}

void profile_free(struct profile *p);

#endif
