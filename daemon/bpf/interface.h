/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the BPF program and the collector share.
 *
 * The kernel's tables are a cache of the collector's own.  Where the program lacks an entry, it
 * sends a copy of the stack instead; the collector walks that, and loads what it needed.  The
 * program also says which rule it used for each frame, so that an entry which has gone stale is
 * always noticed.
 */
#ifndef TALLY_DAEMON_BPF_INTERFACE_H
#define TALLY_DAEMON_BPF_INTERFACE_H

#include "daemon/bpf/sums.h"
#include "daemon/script/capture.h"

/* The words of the kernel's saved registers. */
#if defined(TARGET_x86_64) || (defined(__x86_64__) && !defined(__bpf__))
enum {
	SAVED_FP = 4,
	SAVED_PC = 16,
	SAVED_MODE = 17,
	SAVED_SP = 19,
	SAVED_COUNT = 21,
	SAVED_LINK = 0
};
#define SAVED_IS_USER(regs) (((regs)[SAVED_MODE] & 3) == 3)
#define SAVED_IS_NARROW(regs) (((regs)[SAVED_MODE] & 0xffff) == 0x23)
#define ADDRESS_MASK (~0ULL)
#else
enum {
	SAVED_FP = 29,
	SAVED_LINK,
	SAVED_SP,
	SAVED_PC,
	SAVED_MODE,
	SAVED_COUNT
};
#define SAVED_IS_USER(regs) (((regs)[SAVED_MODE] & 0xf) == 0)
#define SAVED_IS_NARROW(regs) (((regs)[SAVED_MODE] & 0x10) != 0)
#define ADDRESS_MASK ((1ULL << 48) - 1) /* above that, a return address may be signed */
#endif

struct walk_config {
	__u32 depth;
	__u32 always_copies; /* so that the two ways can be compared */

	/*
	 * The word of a task_struct that points at its kernel stack, and how far up in that the
	 * user's registers are saved.  The program finds these out itself.
	 */
	__u32 stack_word, saved_at;

	/*
	 * Likewise those of its CPU time and its time spent runnable, from the values of our own.
	 */
	__u32 cpu_word, delay_word;
	struct wait_clocks own;

	__u64 sums_since; /* 0 if waits are not added up */
};

/* For each CPU, in memory that both sides map. */
struct shared {
	__u32 copy_limit; /* up to where the program may count the bytes that it copies */
	__u32 switches;
	__u32 padding[14]; /* to a cache line */
};

/* Each of the caller's three registers comes from the stack pointer or the frame pointer. */
struct short_rule {
	__s32 sp, pc, fp; /* offsets; the last two are of the place where it is saved */
	__u32 flags;
};

enum {
	SHORT_SP_BY_FP = 1,
	SHORT_PC_BY_FP = 2,
	SHORT_FP_BY_FP = 4,
	SHORT_SP_IS_SAVED = 8,
	SHORT_PC_IN_LINK = 16,
	SHORT_FP_IS_KEPT = 32,
	SHORT_SIGNAL = 64, /* on AArch64, the link register is then saved two words below the pc */
	SHORT_ENDS = 128,  /* nothing is known of the caller, or there is none */
};

/* The numbers of short rules start with these. */
enum {
	SHORT_UNKNOWN,
	SHORT_NEEDS_COPY,
	SHORT_FIRST,
	SHORT_RULES = 4096
};

/*
 * A piece of code is known by its address plus its mapping's shift, which is the same number in
 * every process.  That leads to a chunk of its image's table; or where that has no rule, to an
 * entry of its own, under ADDRESS_KEY().
 */
#define CHUNK_SIZE 1024 /* bytes of code */
#define CHUNK_ROWS 64
#define ADDRESS_KEY(place, is_exact) ((place) << 1 | (is_exact))

struct chunk {
	struct chunk_row {
		__u16 start, rule;
	} rows[CHUNK_ROWS]; /* rising from 0; those that are not in use start at CHUNK_SIZE */
};

#define PROCESS_MAPPINGS 32

/* Only the mappings that have been seen in its stacks. */
struct process_code {
	struct code_mapping {
		__u64 start, shift;
		__u32 size;
		__u32 usual_rule; /* for an address with no other */
	} mappings[PROCESS_MAPPINGS];
};

enum {
	RECORD_HAS_USER_SIDE = 1,
	RECORD_IS_UNFINISHED = 2, /* the last frame has no rule that the program can follow */
	RECORD_IS_RESUMED = 4,	  /* the copy starts at that frame */
	RECORD_CAPTURE_IS_PARTIAL = 8,
};

#define RECORD_MAX_KERNEL 127
#define RECORD_RULE_SHIFT 48

struct record_frame {
	__u64 pc;
	__u64 sp; /* with the number of its rule in the top bits */
};

/*
 * The raw data of a sample.  Its parts follow in the order of their counts, each in whole words.
 * So the copy starts at the word that holds the stack pointer.
 */
struct record {
	__u32 size;	 /* perf fills this in */
	__u32 tgid, tid; /* as the kernel itself knows them */
	__u32 plan_serial;
	__u16 flags, kernel_count, frame_count, capture_size, chain_count, memory_size;
	__u32 copied; /* the bytes of all copies on this CPU so far; it wraps */
	__u64 last_fp;
	struct wait_notice notice;
	__u64 saved[SAVED_COUNT];
};

#define RECORD_MAX_BODY 64512
#define RECORD_PAGE 4096

/* What the program keeps for each CPU, between the functions that take one sample. */
struct scratch {
	__u64 pc, sp, fp, link, hash;
	__u32 is_exact, used;
	struct code_mapping mapping; /* of the last frame */

	__u64 registers[CAPTURE_REGISTERS], states[8];
	__u32 step, state_count, next_state, capture_end;
	struct capture_plan plan;

	struct record record;
	__u8 body[(1 << 16) + RECORD_PAGE]; /* any masked offset leaves room for a page */
};

#endif
