/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A capture plan is a tiny program that follows an interpreter's pointers and keeps the memory that
 * it is told to.  The BPF program runs it at the instant of a sample, and so needs to know no
 * language.  That program includes this file too.
 */
#ifndef TALLY_DAEMON_SCRIPT_CAPTURE_H
#define TALLY_DAEMON_SCRIPT_CAPTURE_H

#include <linux/types.h>

#define CAPTURE_MAX_STEPS 16
#define CAPTURE_MAX_PIECE 248 /* bytes */

enum capture_op {
	CAPTURE_OP_END,
	CAPTURE_OP_KEEP,
	CAPTURE_OP_LOAD,
	CAPTURE_OP_ADD,
	CAPTURE_OP_INDEX,
	CAPTURE_OP_LOOP,
};

/* Register 0 starts as the interpreter's state, and the others as 0. */
#define CAPTURE_REGISTERS 8
#define CAPTURE_ZERO 7 /* one that no plan writes */

struct capture_step {
	__u8 op, to, from, number;
	__s32 offset;
};

/* clang-format off */
/* Keeps so many bytes from that address. */
#define CAPTURE_KEEP(from, offset, size) { CAPTURE_OP_KEEP, 0, from, (__u8)(size), offset }
/* Sets a register to the word at that address, less some low bits; or to 0 if it cannot be read. */
#define CAPTURE_LOAD(to, from, offset, tag_bits) { CAPTURE_OP_LOAD, to, from, tag_bits, offset }
#define CAPTURE_ADD(to, from, amount) { CAPTURE_OP_ADD, to, from, 0, amount }
/* Adds to a register the int at that address, times a size. */
#define CAPTURE_INDEX(to, from, offset, size) { CAPTURE_OP_INDEX, to, from, size, offset }
/* Goes to a step if one register is above another. */
#define CAPTURE_LOOP(step, greater, lesser) { CAPTURE_OP_LOOP, lesser, greater, step, 0 }
/* clang-format on */

/* It runs on "state"; or if that is 0, on each state that a native frame at "site" holds. */
struct capture_plan {
	__u64 state;
	__u64 site;   /* a return address */
	__u32 slot;   /* how far above that frame's stack pointer the state's address is */
	__u32 serial; /* not 0; it comes back with each sample */
	__u32 wants_stack, reserved;
	struct capture_step steps[CAPTURE_MAX_STEPS];
};

/* A piece is a word with its address and its size, and then its bytes, padded to whole words. */
#define CAPTURE_SIZE_SHIFT 56

#ifndef __bpf__

/* What a sampler that can run plans has of one sample. */
struct capture {
	struct cursor pieces;
	uint32_t serial; /* of the plan that was run, or 0 */
	bool is_partial; /* it ran out of room */

	/* For the later samples of this thread. */
	void (*set_plan)(struct capture *capture, const struct capture_plan *plan);
};

#endif

#endif
