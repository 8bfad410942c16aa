/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Opens the events of a plan on every CPU, and maps their ring buffers.  Rings are numbered CPU by
 * CPU: the sideband, and then each event.
 */
#ifndef TALLY_DAEMON_SAMPLER_PERF_RINGS_H
#define TALLY_DAEMON_SAMPLER_PERF_RINGS_H

#include "daemon/sampler/perf/plan.h"
#include "daemon/sampler/perf/stream.h"

struct perf_reading {
	uint64_t value, enabled_ns, running_ns, lost;
};

/* The descriptors that write to one ring: one for each thread that we attached to. */
struct perf_channel {
	int *fds;
	size_t count;
	int output;			 /* through which a BPF program writes instead; or 0 */
	uint64_t enabled_ns, running_ns; /* at the last reading */
	struct perf_reading closed;	 /* the sums of descriptors that it no longer has */
};

struct perf_rings {
	struct perf_channel *channels; /* one for each ring */
	struct pollfd *wakers;	       /* likewise */
	size_t per_cpu;
	size_t page_size, sideband_size, ring_size;
	uint32_t *tids; /* for the whole system, one that is -1 */
	size_t tid_count;
	bool copies_less;    /* of each stack, as little memory could be locked */
	bool skips_cpus;     /* whose kind of core lacks an event */
	bool skips_switches; /* that event stays off at the next perf_rings_switch() */
	struct perf_stream stream;
	struct perf_plan plan;
};

/* Takes a zeroed set with its plan made.  perf_rings_free() is safe after a failure. */
int perf_rings_open(struct perf_rings *p, const struct sampler *s, struct errmsg *err);
void perf_rings_free(struct perf_rings *p);

/* Returns 1, 0 if the CPU is offline, or -errno with the ring that failed in *slot. */
int perf_rings_open_cpu(struct perf_rings *p, size_t cpu, size_t *slot);
void perf_rings_close(struct perf_rings *p, size_t first, size_t count);

/* Adds a thread to every ring that is open.  Returns 0 or -errno. */
int perf_rings_attach(struct perf_rings *p, uint32_t tid, bool on);

/* Closes the descriptors of threads that have exited with all their descendants. */
void perf_rings_prune(struct perf_rings *p);

/* The sums of all that a ring's descriptors have counted. */
struct perf_reading perf_rings_read(const struct perf_channel *channel);

/* Turns the sampling of these rings on or off; the sideband is always on.  Returns 0 or -errno. */
int perf_rings_switch(struct perf_rings *p, size_t first, size_t count, bool on);

#endif
