/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What is known about a process beside its code: its name, command line, cgroup and user.
 *
 * The sideband gives only names.  The rest changes in silence, so it is read from /proc when the
 * process is sampled, and again from time to time.  What has gone before that is taken to have had
 * its parent's cgroup and user; and unless it has called exec, its parent's command line.
 */
#ifndef TALLY_DAEMON_TASKS_ABOUT_H
#define TALLY_DAEMON_TASKS_ABOUT_H

#include "daemon/tasks/tasks.h"
#include "libdb/format/context.h"

#define ABOUT_MAX_COMMAND 4096

/* Brings it up to date for a sample at this time.  Returns until when that holds. */
uint64_t about_refresh(struct tasks *t, struct process *process, uint64_t time);

/*
 * Sets those of the attributes that are in a set of CONTEXT_ bits, to strings that last until the
 * next call.  Returns until when they hold.
 */
uint64_t about_describe(struct tasks *t, struct thread *thread, uint64_t time, unsigned wanted,
			struct db_context *context);

#endif
