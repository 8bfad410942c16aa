/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The legacy driver's counter mode, which leaves it to us to know each processor's event codes. */
#ifndef TALLY_DAEMON_SAMPLER_OPROFILE_COUNTERS_H
#define TALLY_DAEMON_SAMPLER_OPROFILE_COUNTERS_H

#include "daemon/sampler/sampler.h"

struct tree_setup {
	unsigned word_size;
	size_t buffer_words;
	int event_of[32]; /* for each counter, an index into the run's events, or -1 */

	/* For each event, a bit for each sample_mode to filter out, which ARM's drivers do not. */
	unsigned unwanted_modes[EVENTSPEC_MAX];
};

/* Gives each event, or else cycles, a counter; notes them in the run and in setup. */
int counters_program(int tree, const char *cpu_type, struct sampler *s, struct tree_setup *setup,
		     struct errmsg *err);

#endif
