/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Takes an x86 instruction apart, as far as its length and its effect on the stack need. */
#ifndef TALLY_DAEMON_UNWIND_ARCH_X86_DECODE_H
#define TALLY_DAEMON_UNWIND_ARCH_X86_DECODE_H

#include "daemon/unwind/code.h"

/* As instructions number them. */
enum {
	X86_SP = 4,
	X86_FP,
	X86_REGISTERS = 16,
	X86_NO_REGISTER = 255
};

#define X86_ESCAPED 0x100 /* added to an opcode that follows 0x0f */
#define X86_VECTOR 0x200  /* stands for all of VEX, EVEX and the three-byte opcodes */

struct x86_instruction {
	unsigned length, opcode;
	unsigned low_register; /* the one that the opcode's low bits name */
	unsigned reg, rm;      /* from the ModRM byte; rm is X86_NO_REGISTER for memory... */
	unsigned base;	       /* ...and then this is too, unless that is base + displacement */
	int32_t displacement, immediate;
	bool is_fixed_address; /* the operand in memory uses no register */
	bool is_whole_word;    /* its operands are as wide as the stack pointer */
};

/* False for what is no instruction. */
bool x86_decode(struct code *code, uint64_t address, struct x86_instruction *out);

#endif
