/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/tasks/activity.h"

#include "libutil/os/clock.h"

#define HURRIED_NS (10 * NS_PER_MS)
#define USUAL_NS (100 * NS_PER_MS)
#define HURRY_FOR_NS (500 * NS_PER_MS)
#define SAFE_SHARE 16
#define MANY_EXECS 5 /* fewer are a program and its wrappers, such as env and time */
#define STORM_NS (100 * NS_PER_MS)
#define CATCHABLE_WEIGHT 4 /* so in a storm, four fifths of brief programs' time is missed */

void activity_note_exec(struct activity *a, uint64_t time)
{
	bool is_late = activity_safe_sleep_ns(a, time) > HURRIED_NS;

	a->execs = is_late ? MANY_EXECS : MIN(a->execs + 1, MANY_EXECS);
	a->exec_at = time;
}

void activity_note_exit(struct activity *a, uint64_t lifetime_ns)
{
	if (lifetime_ns < HURRIED_NS)
		a->storm_ns = MIN(a->storm_ns + lifetime_ns, 2 * STORM_NS);
	else if (lifetime_ns < USUAL_NS)
		a->storm_ns -= MIN(CATCHABLE_WEIGHT * lifetime_ns, a->storm_ns);
}

void activity_note_drain(struct activity *a, uint64_t samples, uint64_t novelties, uint64_t now)
{
	/* At the first call, the samples are those of earlier runs. */
	if (!a->unsettled_at || samples == a->samples || novelties != a->novelties)
		a->unsettled_at = now;
	a->samples = samples;
	a->novelties = novelties;
}

uint64_t activity_safe_sleep_ns(const struct activity *a, uint64_t now)
{
	uint64_t since = MAX(a->exec_at, a->unsettled_at);

	return a->execs < MANY_EXECS && since < now ? (now - since) / SAFE_SHARE : 0;
}

uint64_t activity_command_interval_ns(const struct activity *a, uint64_t now)
{
	if (now < a->retitled_at + HURRY_FOR_NS ||
	    (now < a->exec_at + HURRY_FOR_NS && a->storm_ns < STORM_NS))
		return HURRIED_NS;
	return a->retitled_at ? USUAL_NS : MAX(activity_safe_sleep_ns(a, now), USUAL_NS);
}
