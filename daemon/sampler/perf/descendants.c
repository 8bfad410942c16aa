/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/perf/descendants.h"

#include "libutil/os/clock.h"

/* The kernel takes a while to finish with a thread.  Later than this, its number has been reused.
 */
#define LAST_RITES_NS (100 * NS_PER_MS)

static NOINLINE bool ask_proc(struct perf_family *family, struct sink *sink, const struct sample *s,
			      bool has_exited)
{
	uint32_t *stranger = &family->strangers[s->tgid % FAMILY_STRANGERS];
	bool runs_on = has_exited && s->mode == SAMPLE_USER;

	if (!s->tgid || *stranger == s->tgid)
		return false;
	if (sampler_descends(family->target, s->tgid, false)) {
		if (!runs_on && !family->has_fugitive)
			return true;
		/* At the exec of a setuid program the kernel reports an exit, and then nothing. */
		family->has_fugitive = true;
		sink_lost(sink, STAT_LOST_NEWS, s->count);
	} else if ((runs_on || s->time < sink_status(sink).sideband_lost_until) &&
		   !procfs_live_process(s->tgid)) {
		/* It has gone, and may have been ours. */
		sink_lost(sink, STAT_LOST_NEWS, s->count);
	} else {
		*stranger = s->tgid;
	}
	return false;
}

bool perf_family_has(struct perf_family *family, struct sink *sink, const struct sample *s)
{
	uint64_t exited_at = sink_exit_time(sink, s->tgid, s->tid);

	if (exited_at && (s->time < exited_at ||
			  (s->mode != SAMPLE_USER && s->time - exited_at < LAST_RITES_NS)))
		return true;
	/* Only if sideband records are missing can there be others. */
	return (exited_at || family->has_fugitive || sink_status(sink).sideband_lost_until > 1) &&
	       ask_proc(family, sink, s, exited_at);
}
