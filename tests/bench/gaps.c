/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * "gaps SECONDS [DEPTH [HZ]]": spins on the clock, and prints the percentage of the time that went
 * to brief interruptions.  Unlike the time of a real job, that hardly depends on what else the host
 * is doing.  With HZ, a timer that records nothing interrupts it at that rate.
 */

#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "libutil/os/clock.h"

#define SHORTEST_NS 500
#define LONGEST_NS 100000 /* a longer gap is another task's turn, or the host's */

static void spin(uint64_t length)
{
	uint64_t last = clock_ns(), seen = 0, interrupted = 0;

	while (seen < length) {
		uint64_t gap = clock_ns() - last;

		last += gap;
		seen += gap < LONGEST_NS ? gap : 0;
		interrupted += gap > SHORTEST_NS && gap < LONGEST_NS ? gap : 0;
	}
	fprintf(stderr, "interrupted %.3f\n", 100.0 * (double)interrupted / (double)MAX(seen, 1));
}

static NOINLINE void descend(uint64_t length, uint64_t depth)
{
	if (depth)
		descend(length, depth - 1);
	else
		spin(length);
	__asm__ volatile("" ::: "memory"); /* so that those are no tail calls */
}

/* An event that has no ring buffer drops its samples. */
static bool start_idle_timer(uint64_t hz)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(attr),
					.config = PERF_COUNT_SW_CPU_CLOCK,
					.sample_period = NS_PER_SEC / MAX(hz, 1) };

	return syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) >= 0;
}

int main(int argc, char **argv)
{
	if (argc > 3 && !start_idle_timer(strtoull(argv[3], NULL, 10))) {
		perror("cannot start the timer");
		return 1;
	}
	descend((argc > 1 ? strtoull(argv[1], NULL, 10) : 1) * NS_PER_SEC,
		argc > 2 ? strtoull(argv[2], NULL, 10) : 0);
	return 0;
}
