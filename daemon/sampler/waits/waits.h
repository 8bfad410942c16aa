/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Records the time that a sampler's threads spend off the CPU.  It finds them, keeps the state of
 * each (see waiter.h), and glances at them in turn.  A sampler tells it whatever else it knows.
 *
 * All of these take NULL, for a run without waits.
 */
#ifndef TALLY_DAEMON_SAMPLER_WAITS_WAITS_H
#define TALLY_DAEMON_SAMPLER_WAITS_WAITS_H

#include "daemon/sampler/sampler.h"
#include "daemon/sampler/waits/glance.h"

/* If the settings ask for waits: sets s->waits of a sampler that is open, and adds their event. */
int waits_open(struct sampler *s, struct errmsg *err);
void waits_close(struct waits *w);

void waits_enable(struct waits *w, bool on);

/* After each drain.  With "all", it also records the waits that have not ended, so far. */
void waits_poll(struct waits *w, bool all);

/* The time until that is next due. */
uint64_t waits_interval_ns(const struct waits *w);

/* A fork with no parent is of a thread that is wanted. */
void waits_note_sideband(struct waits *w, const struct sideband *record);

/* A sample of time on the CPU, that has been given to the sink. */
void waits_note_running(struct waits *w, const struct sample *sample);

/* For summed.h.  The first does not take NULL. */
struct wait_common *waits_common(struct waits *w);
struct waiter *waits_find(const struct waits *w, uint32_t tid);

/* For a sampler that misses some CPU time, such as the kernel's.  Glances then make up for it. */
void waits_note_missing_time(struct waits *w);

/* Whether every switch is reported from now on, by the next two. */
void waits_set_exact(struct waits *w, bool is_exact);

/* Where a thread is about to leave the CPU.  The key stands for that place in the kernel. */
void waits_note_site(struct waits *w, const struct sample *sample, uint32_t key);
void waits_note_switch(struct waits *w, uint32_t tid, uint64_t time, enum thread_state state);

#endif
