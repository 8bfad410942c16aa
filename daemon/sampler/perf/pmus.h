/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * On a hybrid processor each kind of core has a performance monitoring unit of its own.  The kernel
 * finds a CPU's PMU for a generic event, but an event of one PMU's type opens only on that one's
 * CPUs.
 */
#ifndef TALLY_DAEMON_SAMPLER_PERF_PMUS_H
#define TALLY_DAEMON_SAMPLER_PERF_PMUS_H

struct core_pmus {
	unsigned count;
	bool has_type;	      /* one of them has the type that was asked about */
	uint32_t type_of_cpu; /* that type, unless another PMU serves the CPU asked about */
};

/* Reads them anew each time, as a PMU lists only the CPUs that are online. */
struct core_pmus core_pmus_read(uint32_t type, unsigned cpu);

#if defined(__mips__) || defined(__powerpc__)
#define CORE_PMUS_MAY_DIFFER false /* which saves a board some flash */
#else
#define CORE_PMUS_MAY_DIFFER true
#endif

static inline bool core_pmus_are_hybrid(void)
{
	return CORE_PMUS_MAY_DIFFER && core_pmus_read(0, 0).count > 1;
}

#endif
