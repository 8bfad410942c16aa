/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Records the waits that a BPF program adds up in the kernel; see daemon/bpf/sums.h.  It takes a
 * thread over from waiter.h once the program has seen it leave a CPU.  A wait that has not ended is
 * recorded as far as it has come, and that part is left out when the program's sum arrives.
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
