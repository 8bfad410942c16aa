/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Measures one thread's time off the CPU, in one of two ways.  summed.h is a third.
 *
 * By tracing: the sampler reports each context switch, and each wait is recorded at its own site.
 * Glances supply only what those records lack: whether a wait is for a disk, and how much of it
 * came after the wake-up.
 *
 * By polling: the time between two glances, less the CPU time that was used, becomes pending, and
 * is recorded at the sites where the thread is seen.  So a wait is seen with a chance in proportion
 * to its length, a long one for certain, and the total is right in any case.
 */
#ifndef TALLY_DAEMON_SAMPLER_WAITS_WAITER_H
#define TALLY_DAEMON_SAMPLER_WAITS_WAITER_H

#include "daemon/sampler/sampler.h"
#include "daemon/sampler/waits/glance.h"

#define WAITER_MAX_STACK (64 << 10)

struct wait_common;
struct summed;
struct waiter;

struct summed_ops {
	/*
	 * Records all waits up to a time.  Without a glance, a time after the last glance is that
	 * of the thread's exit.
	 */
	void (*flush)(struct wait_common *c, struct waiter *t, const struct glance *g,
		      uint64_t time);
	void (*release)(const struct wait_common *c, struct summed *s);
};

/* What the threads of one sampler share. */
struct wait_common {
	struct sampler *sampler;
	bool is_exact;	  /* every context switch is reported, or added up by BPF */
	bool misses_time; /* the samples may add up to less than a thread's CPU time */

	/* Both are NULL unless a BPF program adds up the waits. */
	const struct summed_ops *summed;
	const struct unwinder *unwinder;

	uint32_t period_ns;	 /* of the samples on the CPU, and the least between glances */
	uint32_t disk_keys[256]; /* of the kernel stacks at which a wait was for a disk */
	uint8_t *stack;		 /* WAITER_MAX_STACK bytes, if stacks are recorded */
};

struct waiter {
	struct hnode node;
	uint32_t tgid, tid;

	struct summed *summed; /* NULL until summed.h has taken the thread over */
	enum thread_state state;
	uint64_t from;		/* the present wait has been recorded up to here */
	struct wait_site *site; /* of that wait or the last; NULL if it is filtered */
	uint32_t key;		/* a hash of that site's kernel stack, or 0 */
	bool has_site;
	bool is_waking; /* polls have seen it blocked, and have not seen it get a CPU since */

	bool is_new;		    /* the next glance only takes the first readings */
	uint64_t seen_at, began_at; /* the last glance, and the first that saw the present wait */
	uint64_t due_at;	    /* the next glance */
	uint64_t gone_at;	    /* the first glance that did not find it, or 0 */

	/* The readings of the last glance. */
	uint64_t cpu_ns, delay_ns;
	uint32_t switches;
	uint32_t preemptions; /* as far as they have been counted, which is not at each glance */

	uint64_t sampled_ns; /* what the samples on the CPU since then add up to */

	/* Pending: measured, but not recorded yet.  Negative if too much has been recorded. */
	int64_t unsampled_ns; /* on the CPU, but in no sample */
	int64_t blocked_ns, runnable_ns;

	/* Of runnable_ns, the most that is kept for samples on the CPU, and for waits. */
	int64_t preempted_ns, woken_ns;
};

/* Whether waits at this kernel stack are for a disk, as the last glance at one showed. */
bool waiter_key_is_disk(const struct wait_common *c, uint32_t key);
void waiter_note_key(struct wait_common *c, uint32_t key, enum thread_state state);

/* False if the thread has gone. */
bool waiter_glance(struct wait_common *c, struct waiter *t);
void waiter_take_glance(struct wait_common *c, struct waiter *t, struct glance *g, uint64_t now);

/* For each thread, just before "is_exact" changes. */
void waiter_change_mode(struct wait_common *c, struct waiter *t);

/* Takes the thread back from summed.h, if that has it. */
void waiter_end_sums(struct wait_common *c, struct waiter *t);

void waiter_set_site(const struct wait_common *c, struct waiter *t, const struct sample *sample);

/* THREAD_SLEEPING stands for any wait but a preemption. */
void waiter_switch(const struct wait_common *c, struct waiter *t, uint64_t time,
		   enum thread_state state);

/* Records some pending runnable time at a sample on the CPU, as if it was preempted there. */
void waiter_note_running(const struct wait_common *c, struct waiter *t,
			 const struct sample *sample);

/* Records all that is pending, and the present wait up to a time. */
void waiter_flush(struct wait_common *c, struct waiter *t, uint64_t time);

#endif
