/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/axis.h"

#include "libutil/os/log.h"

/* Two or all of them vary. */
static int refuse_axes(bool event, bool cpu, bool thread, struct errmsg *err)
{
	const char *axes = "event and CPU and thread", *merge = "cpu,tgid";

	if (!cpu) {
		axes = "event and thread";
		merge = "tgid";
	} else if (!event || !thread) {
		axes = event ? "event and CPU" : "CPU and thread";
		merge = "cpu";
	}
	return errmsg_set(err, -EINVAL,
			  "the samples differ by %s, and columns can show only one of those; give "
			  "--merge=%s, select one value, or use --format=csv",
			  axes, merge);
}

int axis_choose(const struct profile *p, struct errmsg *err)
{
	bool event = false, host = false, cpu = false, tgid = false, tid = false;
	bool other_thread = false; /* than a process's first */

	for (size_t i = 0; i < p->set_count; i++) {
		const struct attribute_set *set = p->sets[i], *first = p->sets[0];

		event |= set->event != first->event;
		host |= set->origin != first->origin;
		cpu |= set->attributes->cpu != first->attributes->cpu;
		tgid |= set->attributes->tgid != first->attributes->tgid;
		tid |= set->attributes->tid != first->attributes->tid;
		other_thread |= set->attributes->tid != set->attributes->tgid &&
				set->attributes->tid != DB_NONE;
	}
	if (host && (event || cpu || tgid || tid))
		return errmsg_set(err, -EINVAL,
				  "columns can show hosts only if the samples differ in nothing "
				  "else; give --merge=all and one event, or use --format=csv");
	if (host)
		return AXIS_HOST;
	if (event + cpu + (tgid || tid) > 1)
		return refuse_axes(event, cpu, tgid || tid, err);
	if (tid && (other_thread || !tgid))
		return AXIS_TID;
	return tgid ? AXIS_TGID : cpu ? AXIS_CPU : AXIS_EVENT;
}

int axis_load(struct query *q, unsigned what, struct profile *p, struct errmsg *err)
{
	int result = query_load(q, what, p, err);

	if (result < 0 || p->baseline || axis_choose(p, err) >= 0)
		return result;
	profile_free(p);
	q->load.merge |= MERGE_CPU | MERGE_TID | MERGE_TGID;
	result = query_load(q, what, p, err);
	if (result == 0 && axis_choose(p, err) >= 0)
		log_line("threads and CPUs are added up, as columns can show only one kind; keep "
			 "some apart with --by or --merge");
	return result;
}
