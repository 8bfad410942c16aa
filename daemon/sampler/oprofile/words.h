/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decodes the legacy driver's stream of words into the collector. */
#ifndef TALLY_DAEMON_SAMPLER_OPROFILE_WORDS_H
#define TALLY_DAEMON_SAMPLER_OPROFILE_WORDS_H

#include "daemon/sampler/oprofile/cookies.h"
#include "daemon/sampler/oprofile/counters.h"
#include "daemon/sampler/oprofile/tree.h"

struct words {
	struct sink *sink;
	bool has_stacks;
	const struct tree_setup *setup;

	/* Whether a process is to be sampled.  NULL for all. */
	bool (*is_wanted)(void *context, uint32_t tgid);
	void *context;

	bool *batch_begun; /* set for each CPU that starts a batch */
	size_t cpu_limit;
	struct cookies cookies;
};

/* Takes what one read has returned.  The samples get the given time. */
void words_decode(struct words *w, const void *data, size_t size, uint64_t time);

#endif
