/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The account of one thread's time off the CPU, which is kept in one of two ways; or by summed.h.
 *
 * Exactly: the sampler reports each switch, and each wait is paid to its own site.  Glances only
 * supply what those records lack: whether a wait is for a disk, and how much of it came after the
 * wake-up.
 *
 * By polling: between two glances, the time that passed less the CPU time that was used is owed,
 * and it is paid to the sites at which the thread is seen.  So a wait is seen with a chance in
 * proportion to its length, a long one for certain, and the total is right in any case.
 */
#ifndef TALLY_DAEMON_SAMPLER_WAITS_WAITER_H
#define TALLY_DAEMON_SAMPLER_WAITS_WAITER_H

#include "daemon/sampler/sampler.h"
#include "daemon/sampler/waits/glance.h"

#define WAITER_MAX_STACK (64 << 10)

struct ledger;
struct summed;
struct waiter;

struct summed_ops {
	/* Pays all up to a time; without a glance, to the thread's end if that is after the last.
	 */
	void (*settle)(struct ledger *l, struct waiter *t, const struct glance *g, uint64_t time);
	void (*release)(const struct ledger *l, struct summed *s);
};

/* What all accounts share. */
struct ledger {
	struct sampler *sampler;
	bool is_exact;
	bool misses_kernel; /* the sampler takes no samples there, and nor does it count that time
			       otherwise */
	const struct summed_ops
		*summed; /* NULL unless "exact" means that a BPF program adds up waits */
	const struct unwinder *unwinder;
	uint32_t period_ns; /* of the samples on the CPU, and at least between glances */
	uint32_t
		disk_keys[256]; /* of places in the kernel where a wait was seen to be for a disk */
	uint8_t *stack;		/* WAITER_MAX_STACK bytes, if stacks are recorded */
};

struct waiter {
	struct hnode node;
	uint32_t tgid, tid;

	struct summed *summed; /* NULL until that has the account */
	enum thread_state state;
	uint64_t from;		/* what is unpaid of the present wait begins here */
	struct wait_site *site; /* of that wait or the last; NULL if it is filtered */
	uint32_t key;		/* of that site's place in the kernel, or 0 */
	bool has_site;

	bool is_new;		    /* the next glance only opens the account */
	uint64_t seen_at, began_at; /* the last glance, and the first that saw the present wait */
	uint64_t due_at;	    /* the next */
	uint64_t cpu_ns, delay_ns;  /* as of the last... */
	uint32_t switches;	    /* ...and this too */
	uint64_t sampled_ns;	    /* on the CPU since then */
	int64_t unsampled_ns;	    /* on the CPU, and not paid yet */
	int64_t blocked_ns, runnable_ns; /* owed; negative if too much has been paid */
};

/* Whether waits at this place in the kernel are for a disk, as the last glance at one showed. */
bool ledger_is_disk(const struct ledger *l, uint32_t key);
void ledger_learn(struct ledger *l, uint32_t key, enum thread_state state);

/* False if the thread has gone. */
bool waiter_glance(struct ledger *l, struct waiter *t);
void waiter_take_glance(struct ledger *l, struct waiter *t, struct glance *g, uint64_t now);

/* Takes the account back from summed.h, if that has it.  The next glance has to open it anew. */
void waiter_end_sums(struct ledger *l, struct waiter *t);

void waiter_set_site(const struct ledger *l, struct waiter *t, const struct sample *sample);

/* THREAD_SLEEPING stands for any wait but a preemption. */
void waiter_switch(const struct ledger *l, struct waiter *t, uint64_t time,
		   enum thread_state state);

/* Takes a sample on the CPU for the place where the thread was preempted, if any such time is owed.
 */
void waiter_note_running(const struct ledger *l, struct waiter *t, const struct sample *sample);

/* Pays all up to a time. */
void waiter_settle(struct ledger *l, struct waiter *t, uint64_t time);

#endif
