/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/perf/descendants.h"

#include "libutil/os/clock.h"

/*
 * The kernel takes a while to finish with a thread.  Later than this, its number has been reused.
 */
#define EXIT_GRACE_NS (100 * NS_PER_MS)

static NOINLINE bool ask_proc(struct perf_descendants *descendants, struct sink *sink,
			      const struct sample *s, bool has_exited)
{
	uint32_t *untracked = &descendants->untracked[s->tgid % DESCENDANTS_UNTRACKED];
	bool runs_on = has_exited && s->mode == SAMPLE_USER;

	if (!s->tgid || *untracked == s->tgid)
		return false;
	if (sampler_descends(descendants->target, s->tgid, false)) {
		if (!runs_on && !descendants->has_setuid_child)
			return true;
		/* At the exec of a setuid program the kernel reports an exit, and then nothing. */
		descendants->has_setuid_child = true;
		sink_lost(sink, STAT_LOST_SIDEBAND, s->count);
	} else if ((runs_on || s->time < sink_status(sink).sideband_lost_until) &&
		   !procfs_live_process(s->tgid)) {
		/* It has gone, and may have been ours. */
		sink_lost(sink, STAT_LOST_SIDEBAND, s->count);
	} else {
		*untracked = s->tgid;
	}
	return false;
}

bool perf_descendants_has(struct perf_descendants *descendants, struct sink *sink,
			  const struct sample *s)
{
	uint64_t exited_at = sink_exit_time(sink, s->tgid, s->tid);

	if (exited_at && (s->time < exited_at ||
			  (s->mode != SAMPLE_USER && s->time - exited_at < EXIT_GRACE_NS)))
		return true;
	/* Only if sideband records are missing can there be others. */
	return (exited_at || descendants->has_setuid_child ||
		sink_status(sink).sideband_lost_until > 1) &&
	       ask_proc(descendants, sink, s, exited_at);
}
