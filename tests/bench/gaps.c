/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * "gaps SECONDS [DEPTH]": spins on the clock, and prints the percentage of the time that went to
 * brief interruptions.  Unlike the time of a real job, that hardly depends on what else the host is
 * doing.
 */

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

int main(int argc, char **argv)
{
	descend((argc > 1 ? strtoull(argv[1], NULL, 10) : 1) * NS_PER_SEC,
		argc > 2 ? strtoull(argv[2], NULL, 10) : 0);
	return 0;
}
