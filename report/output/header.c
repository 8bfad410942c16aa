/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/header.h"

#include <math.h>

#include "report/base/memory.h"
#include "report/base/output.h"
#include "report/output/metadata.h"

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

bool header_is_timer(const struct event *event)
{
	return strcmp(event->spec.name, DB_EVENT_TIMER) == 0 && !event->spec.count;
}

uint64_t header_count(const struct event *event)
{
	return header_is_timer(event) ? 0 : profile_event_count(event);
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
					    header_count(set->event));
	return memory_intern_printf("%s:%s", names[axis], number_or_others(value_on(set, axis)));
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
				    *spec->mask_name ? spec->mask_name : mask, header_count(event));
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
	enum axis axis = (enum axis)MAX(axis_choose(p, &ignored), 0);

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
