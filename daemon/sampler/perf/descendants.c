/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/perf/descendants.h"

#include "libutil/os/clock.h"

/* The kernel takes a while to finish with a thread.  Later than this, its number has been reused.
 */
#define LAST_RITES_NS (100 * NS_PER_MS)

/* At the exec of a setuid program the kernel reports an exit, and sends no more news of it. */
static void lose_fugitive(struct perf_family *family, struct collector *c, const struct sample *s)
{
	family->has_fugitive = true;
	collector_lost(c, STAT_LOST_NEWS, s->weight);
}

static NOINLINE bool ask_proc(struct perf_family *family, struct collector *c,
			      const struct sample *s, bool has_exited)
{
	uint32_t *stranger = &family->strangers[s->tgid % FAMILY_STRANGERS];
	bool runs_on = has_exited && s->mode == SAMPLE_USER;

	if (!s->tgid || *stranger == s->tgid)
		return false;
	if (sampler_descends(family->target, s->tgid, false)) {
		if (!runs_on && !family->has_fugitive)
			return true;
		lose_fugitive(family, c, s);
	} else if ((runs_on || s->time < c->tasks.doubt_until) && !procfs_live_process(s->tgid)) {
		/* It has gone, and may have been ours. */
		collector_lost(c, STAT_LOST_NEWS, s->weight);
	} else {
		*stranger = s->tgid;
	}
	return false;
}

bool perf_family_has(struct perf_family *family, struct collector *c, const struct sample *s)
{
	const struct thread *thread = tasks_find(&c->tasks, s->tgid, s->tid);

	if (thread && (!thread->exited_at ||
		       s->time < thread->exited_at + (s->mode == SAMPLE_USER ? 0 : LAST_RITES_NS)))
		return true;
	/* Only if news is missing can there be others. */
	return (thread || family->has_fugitive || c->tasks.doubt_until > 1) &&
	       ask_proc(family, c, s, thread != NULL);
}
