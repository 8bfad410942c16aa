/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one model that every format is made from: a list of leaves, each a count and whose it is. */
#ifndef TALLY_REPORT_MODEL_PROFILE_H
#define TALLY_REPORT_MODEL_PROFILE_H

#include "libdb/session/reader.h"
#include "libdb/stacks.h"
#include "report/model/calls.h"
#include "report/symbols/image.h"

struct event {
	uint32_t key;
	struct eventspec spec;
	const char *label; /* its name; or all of its specification, if another has that name */
	const char *description;
	uint64_t total;
};

/* Where samples were taken.  Its strings are interned. */
struct origin {
	const char *host, *labels;
	uint64_t period_ns; /* of a clock; 0 if not known */
	struct origin *next;
};

/* A window of time that has been selected. */
struct interval {
	uint64_t start_ms, end_ms;
	const struct origin *origin; /* NULL after damage */
	uint64_t samples, lost;
};

/* What is kept apart and not merged.  In text, each class is a group of columns. */
struct class
{
	struct hnode node;
	const struct event *event;
	uint32_t tgid, tid, cpu;     /* or DB_NONE */
	const struct origin *origin; /* NULL unless they are kept apart */
	size_t index;		     /* in profile.classes */
	uint64_t total;
};

/* An address in a stack. */
struct site {
	struct hnode node;
	struct image *image;
	uint64_t offset, address;
	const struct symbol *symbol; /* NULL if unnamed */
	struct location location;
	struct site *outer; /* what the symbol was inlined in, with the line of that; or NULL */

	/* The function that the struct stack with this serial number last found here. */
	struct function *function;
	unsigned found_by;
};

/* Stacks form a tree, whose roots have no site and say how the stacks end. */
struct frame {
	struct hnode node;
	const struct frame *caller;
	struct site *site;
	struct frame *first_callee; /* most have no other, so this one is not in the table */
	enum db_stack_end end;
	uint32_t serial;
};

struct leaf {
	const char *app; /* interned; the image's own name unless the image is dependent */
	struct image *image;
	const struct symbol *symbol; /* NULL if unnamed */
	uint64_t address;
	struct class *class;
	const char *thread; /* its name at the time, interned; NULL if that is not kept apart */
	uint64_t count;
	struct location location;
	struct site *outer;
	const struct frame *caller; /* NULL if these samples have no stack, or none were read */
	uint32_t interval;	    /* its index, or DB_NONE; 0 unless they are kept apart */
	uint64_t total;		    /* see stack_add_totals() */
};

/* How the samples came to be.  Where runs differ, this is the last.  Strings may be NULL. */
struct facts {
	struct stats stats;
	const char *sampler, *source, *filter, *host, *labels, *release, *machine, *cpu_name;
	uint64_t period_ns;
	uint32_t frequency, separate, cpu_khz, cpu_count;
	struct strlist blind, hosts;
	uint64_t start_ms, end_ms; /* of what is selected */
	uint64_t all_start_ms, all_end_ms;
	uint64_t thinned_until_ms;
	uint32_t window_flags;
	bool mixed; /* runs with different samplers or rates */
	bool by_app;
	bool has_stacks; /* among the leaves */
	uint32_t depth, stack_limit;
	uint64_t dropped_calls;
	bool committed, damaged;
};

struct profile {
	struct facts facts;
	struct leaf *leaves;
	size_t leaf_count;
	struct event **events;
	size_t event_count;
	struct class **classes;
	size_t class_count;
	struct htable class_table, images, sites, frames;
	uint32_t frame_count;
	struct calls calls;
	struct interval *intervals;
	size_t interval_count;
	struct origin *origins;
	struct db_snapshot *sessions; /* that it was read from, still open */
	size_t session_count;
	/* In a differential, the old profile, which this owns and whose leaves are among ours. */
	struct profile *baseline;
};

/* These find the one that the profile has, or add it. */
const struct event *profile_add_event(struct profile *p, const struct db_event *event,
				      uint32_t key);
struct class *profile_class(struct profile *p, const struct class *wanted);
struct image *profile_image(struct profile *p, const struct db_image *recorded, const char *name,
			    const char *session_dir);
struct site *profile_site(struct profile *p, struct image *image, uint64_t offset);
struct frame *profile_frame(struct profile *p, struct frame *caller, struct site *site);
struct frame *profile_root(struct profile *p, enum db_stack_end end);

/* Those of its classes, in their order, for the caller to free. */
const struct event **profile_sampled_events(const struct profile *p, size_t *count);

/* By host, CPU, process, thread and event. */
void profile_order_classes(struct profile *p);

/*
 * Sorts the leaves by application, image, symbol, address, class and stack, adds up those that are
 * equal in all of those, and works out the totals.
 */
void profile_fold(struct profile *p);

int profile_compare_leaves(const void *left, const void *right);

/* One more than the highest index that the class of a leaf can have. */
static inline size_t profile_slots(const struct profile *p)
{
	return p->baseline ? 2 * p->class_count : p->class_count;
}

void profile_free(struct profile *p);

#endif
