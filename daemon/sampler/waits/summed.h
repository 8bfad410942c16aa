/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Takes a thread's account over from waiter.h once a BPF program has seen it leave a CPU, and pays
 * what that has added up; see daemon/bpf/sums.h.  The wait that has not ended is paid ahead.
 */
#ifndef TALLY_DAEMON_SAMPLER_WAITS_SUMMED_H
#define TALLY_DAEMON_SAMPLER_WAITS_SUMMED_H

#include "daemon/bpf/unwinder.h"
#include "daemon/sampler/waits/waits.h"

/* Before each waits_set_exact() that turns it on. */
void summed_begin(struct waits *w, struct unwinder *unwinder);

/* In place of waits_note_site(). */
void summed_note_site(struct waits *w, const struct sample *sample, uint32_t key,
		      const struct wait_notice *notice);

#endif
