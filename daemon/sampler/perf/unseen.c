/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/perf/unseen.h"

#include <signal.h>

#include "libutil/os/clock.h"
#include "libutil/os/log.h"

#define LEAST_UNSEEN_US 50000

void unseen_begin(struct unseen *u, const struct sampler *s)
{
	struct proc_stat reaper = { 0 };

	*u = (struct unseen){ .has_gaps = s->target.scope != DB_SCOPE_COMMAND ||
					  !procfs_read_stat(s->target.reaper, &reaper) };
	u->reaped_before = u->has_gaps ? 0 : reaper.reaped_ticks;
}

void unseen_check_exit(struct unseen *u, struct sampler *s, uint32_t tgid)
{
	struct proc_stat stat;

	if ((kill((pid_t)tgid, 0) < 0 && errno == ESRCH) || !procfs_read_stat(tgid, &stat) ||
	    stat.is_exiting)
		return;
	/*
	 * It may instead be the next process with that number, or another thread may have called
	 * exec.
	 */
	if (!procfs_is_privileged(tgid))
		return;
	sink_count(s->sink, STAT_UNFOLLOWED, 1);
	if (!u->has_said)
		log_line("warning: perf cannot follow process %u (%s), which is setuid, setgid or "
			 "otherwise privileged; profile it as root with tallyctl --start",
			 (unsigned)tgid, stat.comm);
	u->has_said = true;
}

/* Some time is always unseen, as the events end before a process has freed its memory. */
void unseen_compare_times(struct unseen *u, struct sampler *s)
{
	uint64_t used_us, unseen_us;
	struct proc_stat reaper = { 0 };

	if (u->has_gaps || procfs_live_process(s->target.pid) ||
	    !procfs_read_stat(s->target.reaper, &reaper))
		return;
	used_us =
		(reaper.reaped_ticks - u->reaped_before) * 1000000 / (uint64_t)sysconf(_SC_CLK_TCK);
	unseen_us = used_us - MIN(used_us, u->observed_us);
	if (unseen_us < MAX(LEAST_UNSEEN_US, used_us / 3) || unseen_us <= u->entered_us)
		return;
	sink_count(s->sink, STAT_UNSEEN_US, unseen_us - u->entered_us);
	u->entered_us = unseen_us;
}
