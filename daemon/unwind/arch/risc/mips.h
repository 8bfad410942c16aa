/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the two instruction sets of MIPS share. */
#ifndef TALLY_DAEMON_UNWIND_ARCH_RISC_MIPS_H
#define TALLY_DAEMON_UNWIND_ARCH_RISC_MIPS_H

#include "daemon/unwind/arch/risc/risc.h"

enum {
	MIPS_S0 = 16,
	MIPS_S1, /* the frame pointer of MIPS16 */
	MIPS_T9 = 25,
	MIPS_SP = 29,
	MIPS_FP,
	MIPS_RA,
};

/* The start of a struct risc_set. */
#define MIPS_REGISTERS                                                                             \
	.sp = MIPS_SP, .link = MIPS_RA, .frame_pointers = { MIPS_S1, MIPS_FP },                    \
	.preserved = 0x60ff0000

extern const struct risc_set mips16_set;

#endif
