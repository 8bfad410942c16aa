/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The collector's statistics.  Every sample is taken once, and then recorded, filtered or lost:
 *
 *	taken = recorded + filtered + the sum of the losses
 */
#ifndef TALLY_LIBUTIL_IPC_STATS_H
#define TALLY_LIBUTIL_IPC_STATS_H

/* These numbers are stored in sessions.  Add at the end only. */
enum stat_id {
	STAT_TAKEN, /* counted where samples leave the kernel, plus the losses that it reports */
	STAT_RECORDED,
	STAT_FILTERED,
	STAT_LOST_OVERFLOW,
	STAT_LOST_DRIVER,
	STAT_LOST_MALFORMED,
	STAT_LOST_MEMORY,
	STAT_LOST_STORAGE,
	STAT_LOST_SIDEBAND,
	STAT_UNATTRIBUTED, /* recorded, but under no known image */
	STAT_THROTTLES,	   /* times that the kernel paused sampling */
	STAT_RESYNCS,	   /* times that sideband was lost */
	STAT_PACED,	   /* samples taken for the first event... */
	STAT_OBSERVED_US,  /* ...and the CPU time during which it was being sampled */
	STAT_STACKS_WHOLE, /* recorded samples, by how their stacks end */
	STAT_STACKS_CUT,
	STAT_STACKS_TOO_DEEP,
	STAT_STACKS_DROPPED,	/* ...or without one, as there was no room for it */
	STAT_RULE_OVERFLOWS,	/* times that the cache of unwinding rules started afresh */
	STAT_STACKS_UNSTORED,	/* of the dropped stacks, those that the collector had received */
	STAT_COUNTER_WANTED_US, /* the time for which hardware events were to count... */
	STAT_COUNTER_RAN_US,	/* ...and that for which they had a counter */
	STAT_UNFOLLOWED,	/* processes that the kernel would not let us follow */
	STAT_UNSEEN_US,		/* CPU time that a command used out of the sampler's sight */
	STAT_MOVED_MAPPINGS,	/* times that code was found to have been moved over other code */
	STAT_STACKS_CUT_IN_JVM, /* of those cut short: in Java code with no frame pointers */
	STAT_FOLDED,  /* recorded samples with an attribute whose value was too rare to keep */
	STAT_WAITS,   /* recorded samples that are of time off the CPU */
	STAT_GLANCES, /* at threads, to find their waits where no record told of them... */
	STAT_GLANCES_UNTIMED, /* ...and those that got no time spent runnable from the kernel */
	STAT_SCRIPTS_UNKNOWN, /* stacks through an interpreter of an unknown version... */
	STAT_SCRIPTS_MISSED,  /* ...or a known one, which lack some of the script's frames... */
	STAT_SCRIPTS_READ,    /* ...or which lack none */
	STAT_WALKED_BY_BPF,   /* stacks that needed no copy... */
	STAT_COPIED_BY_BPF,   /* ...and those that did */
	STAT_COUNT,
};

struct stats {
	uint64_t n[STAT_COUNT];
};

struct loss_cause {
	enum stat_id id;
	const char *key;
	const char *text; /* completes "lost because ..." */
};

/* Ends with a NULL key. */
extern const struct loss_cause stats_loss_causes[];

uint64_t stats_lost(const struct stats *stats);
void stats_add(struct stats *sum, const struct stats *more);

/* The samples of the first event for each second of CPU time; 0 if that is not known. */
uint64_t stats_rate(const struct stats *stats);

void stats_encode(const struct stats *stats, struct buf *out);
void stats_decode(struct stats *stats, struct cursor *in);

/* Writes one JSON object. */
void stats_print_json(const struct stats *stats, FILE *out);

#endif
