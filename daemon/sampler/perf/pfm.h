/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The processor's own event names, from libpfm4.  The library is loaded only when one is needed,
 * since its tables would double the collector's memory.
 */
#ifndef TALLY_DAEMON_SAMPLER_PERF_PFM_H
#define TALLY_DAEMON_SAMPLER_PERF_PFM_H

#include "daemon/sampler/perf/open.h"
#include "libutil/config/eventspec.h"

bool pfm_is_available(void);
bool pfm_look_up(const struct eventspec *spec, struct event_code *code);
bool pfm_look_up_for(const struct eventspec *spec, uint32_t pmu_type, struct event_code *code);
void pfm_for_each(void (*each)(void *context, const struct event_listing *), void *context);

#endif
