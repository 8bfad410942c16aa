/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/perf/pmus.h"

#include "libutil/os/file.h"

#define PMU_DIR "/sys/bus/event_source/devices"

/* A list is like "0-3,8". */
static bool list_has_cpu(char *list, unsigned cpu)
{
	for (char *range; (range = strsep(&list, ","));) {
		char *end;
		unsigned long first = strtoul(range, &end, 10);
		unsigned long last = *end == '-' ? strtoul(end + 1, NULL, 10) : first;

		if (end != range && first <= cpu && cpu <= last)
			return true;
	}
	return false;
}

struct core_pmus core_pmus_read(uint32_t type, unsigned cpu)
{
	struct core_pmus pmus = { .type_of_cpu = type };
	struct strlist names = { 0 };
	char path[320], cpus[1024];
	long long own_type;

	file_list(AT_FDCWD, PMU_DIR, &names);
	for (size_t i = 0; i < names.count; i++) {
		/* The PMUs of caches and buses have "cpumask" instead. */
		snprintf(path, sizeof(path), PMU_DIR "/%s/cpus", names.items[i]);
		if (file_read_text(path, cpus, sizeof(cpus)) < 0)
			continue;
		snprintf(path, sizeof(path), PMU_DIR "/%s/type", names.items[i]);
		if (file_read_number(path, &own_type) < 0)
			continue;
		pmus.count++;
		pmus.has_type |= own_type == type;
		if (list_has_cpu(cpus, cpu))
			pmus.type_of_cpu = (uint32_t)own_type;
	}
	strlist_free(&names);
	return pmus;
}
