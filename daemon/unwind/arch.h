/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the unwinder knows of each architecture.  Each is one file, and one row in arch.c. */
#ifndef TALLY_DAEMON_UNWIND_ARCH_H
#define TALLY_DAEMON_UNWIND_ARCH_H

#include "daemon/tasks/maps.h"
#include "daemon/unwind/code.h"
#include "daemon/unwind/rule.h"
#include "libdb/aggregate/stacks.h"

/* A user thread's registers, by slot. */
struct registers {
	const struct arch *arch;
	uint64_t known; /* a bit for each slot */
	uint64_t value[SLOT_COUNT];
};

/* For each word that the kernel gives, its slot or SLOT_NONE.  NULL slots are 0, 1, 2 and so on. */
struct layout {
	const uint8_t *slots;
	uint8_t count;
	uint8_t pc; /* the index of that word */
};

struct arch {
	unsigned machine; /* as ELF has it */
	uint8_t word_size;
	uint8_t sp;
	uint8_t fp;   /* SLOT_NONE if frame pointers make no chain */
	uint8_t link; /* where a call leaves the return address, if DWARF numbers that above 31 */
	uint8_t registers; /* the general ones are numbered below this */
	uint64_t address_mask;
	bool has_compressed_set; /* which the lowest bit of a return address chooses */

	struct layout saved; /* its kernel's pt_regs, with which ptrace's registers also begin */
	uint64_t perf_mask;  /* the registers to ask of perf */
	struct layout perf;
	bool perf_is_recent; /* without those registers, perf still gives the kernel's callers */

	/* The same for a 32-bit thread under its 64-bit kernel. */
	const struct arch *narrow;
	bool (*is_narrow)(const uint64_t *saved);
	struct layout narrow_saved, narrow_perf;

	/* Fills a zeroed rule.  "question" is of enum rule_question. */
	void (*find_rule)(struct code *code, uint64_t address, unsigned question,
			  struct rule *rule);

	/*
	 * May be NULL.  Reads a kind of table that only this architecture has, and lowers *end to
	 * where the answer stops holding.  False if it has nothing for the address.
	 */
	bool (*read_own_table)(struct code *code, uint64_t address, uint64_t *end,
			       struct rule *rule);

	/* May be NULL.  Corrects a compiler's known mistakes in a rule from DWARF. */
	void (*correct_row)(const struct arch *arch, struct rule *rule);

	/*
	 * Whether code keeps registers below its stack pointer, where no sampler copies them.  If
	 * so, RULE_FIXED_FRAME asks how to get the frame pointer at a return address from the stack
	 * pointer, in one step, with "callee" leading to the start of the function.
	 */
	bool has_red_zone;

	/* May be NULL.  For code with no file, of which ARCH_GENERATED_BYTES lie on either side. */
	bool (*find_generated_rule)(const uint8_t *at, struct rule *rule);
};

#define ARCH_GENERATED_BYTES 16

/* A build for MIPS knows no other architecture, and can do without the code for their ways. */
#if defined(__mips__) && !defined(__mips64)
#define ARCH_IS_ONLY_MIPS true
#else
#define ARCH_IS_ONLY_MIPS false
#endif

/* Nor do the builds for other boards know x86; this has to agree with the list in arch.c. */
#if ARCH_IS_ONLY_MIPS || defined(__arm__) || (defined(__powerpc__) && !defined(__powerpc64__)) ||  \
	(defined(__riscv) && __riscv_xlen == 64)
#define ARCH_HAS_X86 false
#else
#define ARCH_HAS_X86 true
#endif

extern const struct arch x86_64_arch, i386_arch, aarch64_arch, arm_arch;
extern const struct arch mips_arch, powerpc_arch, riscv_arch;

/* These give NULL for an architecture whose stacks we cannot unwind. */
const struct arch *arch_find(unsigned machine);
const struct arch *arch_native(void);

/* From the words of "kernel", which may be NULL.  False if they are too few, or it is. */
bool arch_take_saved(struct registers *out, const struct arch *kernel, const uint64_t *words,
		     size_t count);
void arch_take_perf(struct registers *out, const struct arch *kernel, const uint64_t *words,
		    bool narrow);

/* Adds the steps for a frame pointer that points at the caller's, and then a return address. */
void arch_follow_frame_pointer(const struct arch *arch, struct rule *rule);

struct capture;
struct walk;

struct script_frame {
	const char *function, *file;
	uint32_t line;
};

/* What a sampler has of a sample's stack.  Addresses are innermost first. */
struct callers {
	bool dropped; /* there was no room for any of this */

	const uint64_t *kernel; /* return addresses */
	size_t kernel_count;
	bool kernel_cut;    /* there were more */
	bool has_user_side; /* false for kernel threads */

	const struct registers *registers; /* of the user side, or NULL */
	const uint8_t *memory;		   /* from its stack pointer up */
	size_t memory_size;
	bool is_held;	 /* the thread has not run since */
	bool is_resumed; /* the registers are those of a caller, which a walk has reached */

	/* NULL unless the kernel has walked the user side.  "walk" then replaces our own. */
	enum db_stack_end (*walk)(struct walk *w, const struct callers *callers);
	struct capture *capture;

	/* Return addresses that the kernel found by frame pointers, also beyond that memory. */
	const uint64_t *chain;
	size_t chain_count;
	struct mapping *const *chain_mappings; /* NULL; or for each, its mapping or NULL */

	const struct script_frame *script; /* from a sampler that knows them itself */
	size_t script_count;
};

#endif
