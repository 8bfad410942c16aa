/* SPDX-License-Identifier: GPL-2.0-or-later */
/* huge_frames MS: runs under three frames of FRAME_SIZE bytes, and touches nearly none of them. */
#include <stdlib.h>

#include "burn.h"

#ifndef FRAME_SIZE
#define FRAME_SIZE (1 << 20)
#endif

#define FRAME(name, callee)                                                                        \
	static __attribute__((noinline)) int name(int ms)                                          \
	{                                                                                          \
		volatile char room[FRAME_SIZE];                                                    \
                                                                                                   \
		room[ms] = 1;                                                                      \
		return callee(ms) + room[ms];                                                      \
	}

LOCAL_BURNER(leaf, 1)

static int burn(int ms)
{
	leaf(1000L * ms);
	return 0;
}

FRAME(third, burn)
FRAME(second, third)
FRAME(first, second)

int main(int argc, char **argv)
{
	return argc == 2 && first((int)strtol(argv[1], NULL, 10)) == 3 ? 0 : 1;
}
