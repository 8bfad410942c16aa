/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opening perf events, and finding out what this machine's are good for. */
#ifndef TALLY_DAEMON_SAMPLER_PERF_OPEN_H
#define TALLY_DAEMON_SAMPLER_PERF_OPEN_H

#include <linux/perf_event.h>

struct event_code {
	uint32_t type;
	uint64_t config[3];
	const char *description; /* lasts for ever */
};

#define EVENTS_MAX_MASKS 64

struct event_listing {
	const char *name, *description;
	const char *aliases; /* each after a space */
	unsigned min_count;
	size_t mask_count;
	struct {
		uint64_t code;
		const char *name, *description;
	} masks[EVENTS_MAX_MASKS];
};

struct perf_event_attr perf_attr_for(const struct event_code *code);

#define PERF_NO_SKID 2 /* as precise_ip: the address is that of the instruction that caused it */

/* A close-on-exec descriptor, or -errno.  Lowers attr->precise_ip to what the CPU can do. */
int perf_open(struct perf_event_attr *attr, pid_t tid, int cpu);

/* What the kernel has learnt since Linux 2.6.32, as far as we use it. */
struct perf_features {
	bool task_on_cpu;    /* an event may name both a task and a CPU (2.6.33) */
	bool dummy;	     /* an event that only carries sideband (3.12) */
	bool timed_sideband; /* sample_id_all (2.6.38) */
	bool mmap2;	     /* with inodes, and exec told from a change of name (3.16) */
	bool clock;	     /* times on the monotonic clock (4.1) */
	bool read_lost;	     /* losses that have not been reported yet (6.0) */
	bool kernel;	     /* we may sample the kernel */
};

#define PERF_READ_LOST (1U << 4) /* PERF_FORMAT_LOST, which older headers lack */

/* Returns 0, or the -errno of the simplest event there is. */
int perf_probe(struct perf_features *features);

/* Whether a sample can have these of the user's registers. */
bool perf_has_registers(uint64_t mask);

/*
 * Samples ourselves for a few milliseconds to see whether the cycle counter really interrupts.
 * Returns cycles per second, or 0.  *why is NULL, or says why cycles are no measure of time here.
 */
uint64_t perf_try_cycles(const char **why);

#endif
