/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How soon the next drain is needed, by what processes have been doing.  Waking costs as much as a
 * thousand samples, but a command line can be read only while its process lasts, and a title only
 * while it holds.  Times are on the monotonic clock.
 */
#ifndef TALLY_DAEMON_TASKS_ACTIVITY_H
#define TALLY_DAEMON_TASKS_ACTIVITY_H

/* Zeroed, it is ready. */
struct activity {
	uint64_t exec_at, retitled_at; /* the latest of each */
	uint64_t unsettled_at;	       /* when a drain last had no sample, or met a new script */
	uint64_t samples, novelties;   /* as of the last drain */
	unsigned execs;		       /* saturates at a few */
	uint64_t storm_ns; /* by how much programs too brief to catch outweigh other brief ones */
};

void activity_note_exec(struct activity *a, uint64_t time);
void activity_note_exit(struct activity *a, uint64_t lifetime_ns);

/* Takes the totals so far.  A novelty is a script's function that was new, or could not be read. */
void activity_note_drain(struct activity *a, uint64_t samples, uint64_t novelties, uint64_t now);

/*
 * A sleep that can cost only a small part of the profile: a 16th of the time since the last exec,
 * empty drain or novelty.  It is always 0 after a few execs, or after one late in the run.
 */
uint64_t activity_safe_sleep_ns(const struct activity *a, uint64_t now);

/* The longest time between drains that suits command lines. */
uint64_t activity_command_interval_ns(const struct activity *a, uint64_t now);

#endif
