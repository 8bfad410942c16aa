/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/perf/pfm.h"

#include "libutil/os/dynlib.h"

#ifdef HAVE_LIBPFM

#include <perfmon/pfmlib_perf_event.h>

static struct {
	__typeof__(pfm_initialize) *initialize;
	__typeof__(pfm_find_event) *find_event;
	__typeof__(pfm_get_os_event_encoding) *get_os_event_encoding;
	__typeof__(pfm_get_pmu_info) *get_pmu_info;
	__typeof__(pfm_get_event_info) *get_event_info;
	__typeof__(pfm_get_event_attr_info) *get_event_attr_info;
	__typeof__(pfm_get_event_next) *get_event_next;
} pfm;

static const struct dynlib_function functions[] = {
	{ "pfm_initialize", &pfm.initialize },
	{ "pfm_find_event", &pfm.find_event },
	{ "pfm_get_os_event_encoding", &pfm.get_os_event_encoding },
	{ "pfm_get_pmu_info", &pfm.get_pmu_info },
	{ "pfm_get_event_info", &pfm.get_event_info },
	{ "pfm_get_event_attr_info", &pfm.get_event_attr_info },
	{ "pfm_get_event_next", &pfm.get_event_next },
	{ NULL, NULL },
};

static bool load(void)
{
	static struct dynlib library = { .soname = "libpfm.so.4", .functions = functions };

	return dynlib_load(&library) && pfm.initialize() == PFM_SUCCESS;
}

bool pfm_is_available(void)
{
	return load();
}

static bool get_event(int index, pfm_event_info_t *info)
{
	*info = (pfm_event_info_t){ .size = sizeof(*info) };
	return index >= 0 && pfm.get_event_info(index, PFM_OS_NONE, info) == PFM_SUCCESS;
}

/* Whether the event's nth attribute is a unit mask. */
static bool get_mask(const pfm_event_info_t *event, int n, pfm_event_attr_info_t *mask)
{
	*mask = (pfm_event_attr_info_t){ .size = sizeof(*mask) };
	return pfm.get_event_attr_info(event->idx, n, PFM_OS_NONE, mask) == PFM_SUCCESS &&
	       mask->type == PFM_ATTR_UMASK;
}

static const char *mask_name(const struct eventspec *spec)
{
	pfm_event_attr_info_t mask;
	pfm_event_info_t event;

	if (!spec->mask)
		return spec->mask_name;
	if (get_event(pfm.find_event(spec->name), &event))
		for (int n = 0; n < event.nattrs; n++)
			if (get_mask(&event, n, &mask) && mask.code == spec->mask)
				return mask.name;
	return NULL;
}

bool pfm_look_up(const struct eventspec *spec, struct event_code *code)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t request = { .attr = &attr, .size = sizeof(request) };
	const char *mask = load() ? mask_name(spec) : NULL;
	struct eventspec_text name;
	pfm_event_info_t event;

	if (!mask)
		return false;
	snprintf(name.text, sizeof(name.text), "%s%s%s", spec->name, *mask ? ":" : "", mask);
	if (pfm.get_os_event_encoding(name.text, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT,
				      &request) != PFM_SUCCESS ||
	    !get_event(request.idx, &event))
		return false;
	*code = (struct event_code){ attr.type,
				     { attr.config, attr.config1, attr.config2 },
				     event.desc };
	return true;
}

static bool get_core_pmu(int index, pfm_pmu_info_t *info)
{
	*info = (pfm_pmu_info_t){ .size = sizeof(*info) };
	return pfm.get_pmu_info((pfm_pmu_t)index, info) == PFM_SUCCESS && info->is_present &&
	       info->type == PFM_PMU_TYPE_CORE;
}

bool pfm_look_up_for(const struct eventspec *spec, uint32_t pmu_type, struct event_code *code)
{
	struct eventspec qualified = *spec;
	pfm_pmu_info_t info;

	for (int index = 0; load() && index < PFM_PMU_MAX; index++)
		if (get_core_pmu(index, &info) &&
		    snprintf(qualified.name, sizeof(qualified.name), "%s::%s", info.name,
			     spec->name) < (int)sizeof(qualified.name) &&
		    pfm_look_up(&qualified, code) && code->type == pmu_type)
			return true;
	return false;
}

static void list_event(const pfm_event_info_t *event,
		       void (*each)(void *context, const struct event_listing *), void *context)
{
	struct event_listing listing = {
		.name = event->name, .description = event->desc, .aliases = "", .min_count = 1
	};
	pfm_event_attr_info_t mask;

	for (int n = 0; n < event->nattrs && listing.mask_count < EVENTS_MAX_MASKS; n++) {
		if (!get_mask(event, n, &mask))
			continue;
		listing.masks[listing.mask_count].code = mask.code;
		listing.masks[listing.mask_count].name = mask.name;
		listing.masks[listing.mask_count++].description = mask.desc;
	}
	each(context, &listing);
}

void pfm_for_each(void (*each)(void *context, const struct event_listing *), void *context)
{
	for (int index = 0; load() && index < PFM_PMU_MAX; index++) {
		pfm_event_info_t event;
		pfm_pmu_info_t info;

		if (!get_core_pmu(index, &info))
			continue;
		for (int i = info.first_event; get_event(i, &event); i = pfm.get_event_next(i))
			list_event(&event, each, context);
	}
}

#else

bool pfm_is_available(void)
{
	return false;
}

bool pfm_look_up(UNUSED const struct eventspec *spec, UNUSED struct event_code *code)
{
	return false;
}

bool pfm_look_up_for(UNUSED const struct eventspec *spec, UNUSED uint32_t pmu_type,
		     UNUSED struct event_code *code)
{
	return false;
}

void pfm_for_each(UNUSED void (*each)(void *context, const struct event_listing *),
		  UNUSED void *context)
{
}

#endif
