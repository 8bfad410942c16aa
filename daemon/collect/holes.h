/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The kernel's copy of a stack stops at a page that was never touched, such as one in a large
 * buffer. Reading that page once maps the kernel's page of zeros there, which takes none of the
 * program's memory, and later copies go on.
 */
#ifndef TALLY_DAEMON_COLLECT_HOLES_H
#define TALLY_DAEMON_COLLECT_HOLES_H

#include "daemon/collect/sink.h"

struct holes {
	uint64_t rests_until;
};

/* For a sample whose walk wanted the word at "missed".  Takes at most a 100th of a CPU. */
void holes_fill(struct holes *h, const struct sample *s, uint64_t missed);

#endif
