/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Fills the kernel's tables from the walks of the collector.  The kernel evicts what has been used
 * least recently, so nothing is ever removed here, and nothing is kept but the short rules.
 */
#ifndef TALLY_DAEMON_BPF_TABLES_H
#define TALLY_DAEMON_BPF_TABLES_H

#include "daemon/bpf/loader.h"
#include "daemon/unwind/walk.h"

/* Zeroed but for the program, it is empty. */
struct tables {
	const struct program *program;
	struct intern_set rules; /* from SHORT_FIRST on */

	/*
	 * Samples that are already in the rings lack the same entries, so the latest are
	 * remembered.
	 */
	struct load {
		uint64_t key, time;
	} loads[512];

	/* Hashes of the addresses that were loaded, and of the chunks that a sample lacked. */
	uint32_t recent[16384];

	/*
	 * Pairs that tables_agree() has passed.  They are void once the cache of rules overflows.
	 */
	struct agreement {
		const struct rule *rule;
		uint32_t number, overflows;
	} agreements[256];
};

/*
 * Loads what the program needs for a frame of a walk, in the process that the kernel knows as tgid.
 * "is_lacking" says that the program went wrong at this frame, and not only that it might.
 */
void tables_load_frame(struct tables *t, uint32_t tgid, const struct walk *w,
		       const struct native_frame *frame, bool is_lacking);

/* Whether the short rule of this number does what a rule from the walk's cache says. */
bool tables_agree(struct tables *t, const struct walk *w, uint32_t number, const struct rule *rule);

void tables_free(struct tables *t);

#endif
