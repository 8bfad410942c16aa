/* SPDX-License-Identifier: GPL-2.0-or-later */
/* huge_frames MS: runs under three frames of a megabyte each, of which it touches nearly nothing.
 */
#include <stdlib.h>

#include "burn.h"

#define FRAME(name, callee)                                                                        \
	static __attribute__((noinline)) int name(int ms)                                          \
	{                                                                                          \
		volatile char room[1 << 20];                                                       \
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
