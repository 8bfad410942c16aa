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

	/* Samples that are already in the rings lack the same entries, so the latest are
	 * remembered. */
	struct lesson {
		uint64_t key, time;
	} lessons[512];
};

/* Loads what the program needs for a frame of a walk, in the process that the kernel knows as tgid.
 */
void tables_teach(struct tables *t, uint32_t tgid, const struct walk *w,
		  const struct native_frame *frame);

/* Whether the short rule of this number does what a rule says. */
bool tables_agree(const struct tables *t, uint32_t number, const struct rule *rule);

void tables_free(struct tables *t);

#endif
