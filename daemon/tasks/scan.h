/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Fills in from /proc what the sampler's sideband cannot give: processes older than the collector,
 * and those of which sideband was lost.
 */
#ifndef TALLY_DAEMON_TASKS_SCAN_H
#define TALLY_DAEMON_TASKS_SCAN_H

#include "daemon/tasks/tasks.h"

/* Adds one process with its threads, or with a tgid of 0 every process. */
void scan_existing(struct tasks *t, uint32_t tgid);

/*
 * Replaces what is known of the thread's process.  Unless the old confirms the new, nobody can
 * tell what an earlier sample saw, and the mapping is marked as invalid until now.
 */
void scan_again(struct tasks *t, struct thread *thread);

/* Adds the mappings that lie in gaps, as after mremap(), of which there is no sideband. */
void scan_gaps(struct tasks *t, struct thread *thread);

/*
 * Looks for code that mremap() has moved over other code, of which the kernel says nothing. Returns
 * whether it found and corrected any.  The pause has to deliver all sideband up to its call.
 */
bool scan_moved(struct tasks *t, uint32_t tgid, uint32_t tid, struct db_pause pause);

#endif
