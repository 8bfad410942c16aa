/* SPDX-License-Identifier: GPL-2.0-or-later */
/* branchy ROUNDS: code for an optimiser, with a rare branch, inlined calls and a shared line. */
#include <stdio.h>
#include <stdlib.h>

static volatile unsigned sink;

static inline __attribute__((always_inline)) void stir(unsigned n)
{
	sink = sink * 31 + n;
}

__attribute__((noinline)) void rare(unsigned n)
{
	sink = n;
}

static __attribute__((noinline)) void work(unsigned rounds)
{
	for (unsigned n = 0; n < rounds; n++) {
		if (sink == 7 && n == 1)
			rare(n);
		n % 8 ? stir(n) : stir(n / 3 + sink / 7);
	}
}

int main(int argc, char **argv)
{
	work(argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 0);
	printf("%u\n", sink);
	return 0;
}
