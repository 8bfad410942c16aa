/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/header.h"

#include <math.h>

#include "libutil/os/log.h"
#include "report/base/memory.h"
#include "report/base/output.h"
#include "report/output/metadata.h"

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

int header_axis(const struct profile *p, struct errmsg *err)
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

int header_load(struct query *q, unsigned what, struct profile *p, struct errmsg *err)
{
	int result = query_load(q, what, p, err);

	if (result < 0 || p->baseline || header_axis(p, err) >= 0)
		return result;
	profile_free(p);
	q->load.merge |= MERGE_CPU | MERGE_TID | MERGE_TGID;
	result = query_load(q, what, p, err);
	if (result == 0 && header_axis(p, err) >= 0)
		log_line("threads and CPUs are added up, as columns can show only one kind; keep "
			 "some apart with --by or --merge");
	return result;
}

static const char *number_or_others(uint32_t number)
{
	return number == DB_NONE ? "others" : memory_intern_printf("%" PRIu32, number);
}

static uint32_t value_on(const struct attribute_set *set, enum axis axis)
{
	return axis == AXIS_CPU	   ? set->attributes->cpu
	       : axis == AXIS_TGID ? set->attributes->tgid
				   : set->attributes->tid;
}

const char *header_title(const struct attribute_set *set, enum axis axis)
{
	static const char *const names[] = {
		[AXIS_CPU] = "cpu", [AXIS_TGID] = "tgid", [AXIS_TID] = "tid"
	};

	if (axis == AXIS_HOST)
		return memory_harmless(set->origin ? set->origin->host : "unknown");
	if (axis == AXIS_EVENT)
		return memory_intern_printf("%s:%" PRIu64, set->event->spec.name,
					    set->event->spec.count);
	return memory_intern_printf("%s:%s", names[axis], number_or_others(value_on(set, axis)));
}

bool header_is_timer(const struct event *event)
{
	return strcmp(event->spec.name, DB_EVENT_TIMER) == 0 && !event->spec.count;
}

static const char *describe_cpu(const struct profile *p)
{
	const char *name =
		header_is_timer(p->sets[0]->event) ? DB_TIMER_CPU_NAME : p->meta.cpu_name;
	const char *speed = p->meta.cpu_khz ? memory_intern_printf(", speed %g MHz (estimated)",
								   p->meta.cpu_khz / 1000.0)
					    : "";

	return memory_intern_printf("CPU: %s%s", name && *name ? name : "unknown", speed);
}

static const char *describe_event(const struct profile *p, const struct event *event)
{
	const struct eventspec *spec = &event->spec;
	const char *mask = spec->mask ? "multiple flags" : "No unit mask";

	if (profile_is_timed(p))
		return memory_intern_printf("Seconds of %s, added up over threads",
					    event->description);
	if (header_is_timer(event))
		return "Profiling through timer interrupt";
	return memory_intern_printf("Counted %s events (%s) with a unit mask of 0x%02" PRIx64
				    " (%s) count %" PRIu64,
				    spec->name, event->description, spec->mask,
				    *spec->mask_name ? spec->mask_name : mask, spec->count);
}

static const char *describe_set(const struct profile *p, const struct attribute_set *set,
				enum axis axis)
{
	static const char *const leads[] = {
		[AXIS_CPU] = "Samples on CPU",
		[AXIS_TGID] = "Processes with a thread group ID of",
		[AXIS_TID] = "Processes with a thread ID of",
	};

	if (axis == AXIS_EVENT)
		return describe_event(p, set->event);
	if (axis == AXIS_HOST)
		return memory_intern_printf("Samples on the host %s", header_title(set, axis));
	return memory_intern_printf("%s %s", leads[axis], number_or_others(value_on(set, axis)));
}

void header_print(FILE *out, const struct profile *p, const char *prefix)
{
	struct errmsg ignored;
	enum axis axis = (enum axis)MAX(header_axis(p, &ignored), 0);

	output_line(out, prefix, describe_cpu(p));
	if (axis != AXIS_EVENT)
		output_line(out, prefix, describe_event(p, p->sets[0]->event));
	for (size_t i = 0; i < p->set_count; i++)
		output_line(out, prefix, describe_set(p, p->sets[i], axis));
	if (p->baseline && p->baseline->meta.end_ms)
		output_line(
			out, prefix,
			memory_intern_printf("%s; %" PRIu64 " samples recorded",
					     metadata_describe_time("Old time", &p->baseline->meta),
					     p->baseline->meta.stats.n[STAT_RECORDED]));
	metadata_print(out, &p->meta, prefix);
}

struct percent_text header_percent(double percent)
{
	struct percent_text out;

	if (percent == 0)
		strcpy(out.text, "      0");
	else if (fabs(percent) <= 0.001)
		snprintf(out.text, sizeof(out.text), "%7.1e", percent);
	else
		snprintf(out.text, sizeof(out.text), "%7.*f", fabs(percent) >= 99.99995 ? 3 : 4,
			 percent);
	return out;
}
