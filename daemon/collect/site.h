/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where a thread waits: all that is needed to count a sample there later. */
#ifndef TALLY_DAEMON_COLLECT_SITE_H
#define TALLY_DAEMON_COLLECT_SITE_H

#include "daemon/collect/collector.h"

/* NULL if memory runs out. */
struct wait_site *site_make(struct collector *c, const struct sample *s, struct thread *thread,
			    bool under_app, struct frame leaf);

#endif
