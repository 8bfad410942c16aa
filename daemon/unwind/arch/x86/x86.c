/* SPDX-License-Identifier: GPL-2.0-or-later */
/* x86-64 and i386. */
#include <elf.h>

#include "daemon/unwind/arch.h"
#include "daemon/unwind/arch/x86/decode.h"
#include "daemon/unwind/arch/x86/frame.h"
#include "daemon/unwind/arch/x86/go.h"
#include "daemon/unwind/arch/x86/trace.h"
#include "daemon/unwind/compile.h"

#define NO SLOT_NONE
#define MAX_LEAF_SIZE 4096
#define LONGEST_CALL 7

static bool has(struct code *code, uint64_t address, const char *bytes, size_t size)
{
	return memcmp(code_bytes(code, address, size), bytes, size) == 0;
}

#define HAS(code, address, literal) has(code, address, literal, sizeof(literal) - 1)

/* The length of a call through a register or memory that starts here, or 0. */
static unsigned indirect_call_length(const uint8_t *bytes)
{
	unsigned mod = bytes[1] >> 6, rm = bytes[1] & 7;

	if (bytes[0] != 0xff || (bytes[1] >> 3 & 7) != 2)
		return 0;
	if (mod == 3)
		return 2;
	if (mod == 0)
		return rm == 5 ? 6 : rm != 4 ? 2 : (bytes[2] & 7) == 5 ? 7 : 3;
	return (mod == 1 ? 3U : 6U) + (rm == 4);
}

static void find_call(struct code *code, uint64_t address, unsigned question, struct rule *rule)
{
	if (HAS(code, address - 5, "\xe8")) {
		rule->flags |= RULE_RETURNS_HERE;
		rule->callee = question & RULE_CALLEE ? (int32_t)code_word(code, address - 4) : 0;
	}
	for (unsigned length = 2; !rule->flags && length <= LONGEST_CALL; length++)
		if (indirect_call_length(code_bytes(code, address - length, 3)) == length)
			rule->flags |= RULE_RETURNS_HERE;
}

/* For C libraries that describe no such code.  Slots are in the kernel's frame's order. */
static bool is_sigreturn(const struct arch *arch, struct code *code, uint64_t address,
			 struct rule *rule)
{
	static const uint8_t wide[] = { 8, 9, 10, 11, 12, 13, 14, 15,	  5,
					4, 6, 3,  1,  0,  2,  7,  SLOT_PC };
	static const uint8_t narrow[] = { 7, 6, 5, 4, 3, 2, 1, 0, NO, NO, SLOT_PC };
	const uint8_t *slot = arch == &i386_arch ? narrow : wide;
	int32_t at;

	if (slot == wide && HAS(code, address, "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"))
		at = 40;
	else if (slot == narrow && HAS(code, address, "\x58\xb8\x77\x00\x00\x00\xcd\x80"))
		at = 20;
	else if (slot == narrow && HAS(code, address, "\xb8\xad\x00\x00\x00\xcd\x80"))
		at = 176;
	else
		return false;
	for (;; slot++, at += arch->word_size) {
		if (*slot != NO)
			rule_add(rule, *slot, arch->sp, at, true);
		if (*slot == SLOT_PC)
			break;
	}
	rule->flags |= RULE_SIGNAL;
	return true;
}

/*
 * In the epilogue of a function that has realigned its stack, gcc's table goes on finding registers
 * through the frame pointer after they and it have been restored.  This removes those steps.
 */
static void drop_restored_registers(const struct arch *arch, struct rule *rule)
{
	unsigned kept = 0;

	for (unsigned i = 0; i < rule->count; i++)
		if (rule->steps[i].base != arch->fp || !rule->steps[i].load)
			rule->steps[kept++] = rule->steps[i];
	rule->count = (uint8_t)kept;
	rule->flags &= (uint8_t)~RULE_FRAMED;
}

/* At the "ret" of such an epilogue, the row itself shows it: the CFA is by the stack pointer. */
static void correct_row(const struct arch *arch, struct rule *rule)
{
	if ((rule->flags & RULE_FRAMED) && rule->steps[0].base == arch->sp)
		drop_restored_registers(arch, rule);
}

/* At the "lea" before that, which restores the stack pointer, only the code shows it. */
static void correct_at_lea(const struct arch *arch, struct code *code, uint64_t address,
			   struct rule *rule)
{
	const uint8_t *lea;

	if (!(rule->flags & RULE_FRAMED) || rule->steps[0].base == arch->fp)
		return;
	lea = code_bytes(code, address + code->elf.wide, 2);
	if (lea[0] == 0x8d && lea[1] >> 3 == 0x0c)
		drop_restored_registers(arch, rule);
}

/* musl's clone() has no table, and makes the exit call straight after the thread's function. */
static bool ends_thread(struct code *code, uint64_t address)
{
	return HAS(code, address, "\x89\xc7\x31\xc0\xb0\x3c\x0f\x05");
}

static bool sets_up_frame(struct code *code, uint64_t address)
{
	return code->elf.wide ? HAS(code, address, "\x48\x89\xe5") : HAS(code, address, "\x89\xe5");
}

/*
 * Where the code cannot be followed, it may be about to jump to another function, having popped the
 * frame pointer; or be a leaf that never had a frame.  The walk tries that first.
 */
static void guess(const struct arch *arch, struct code *code, uint64_t address, bool exact,
		  struct rule *rule)
{
	enum x86_trace traced =
		exact ? x86_trace_find_rule(code, arch, address, rule) : X86_TRACE_IN_BODY;
	struct x86_instruction op;

	if (traced == X86_TRACE_FOUND)
		return;
	if (traced == X86_TRACE_LOST && HAS(code, address - 1, "\x5d") &&
	    x86_decode(code, address, &op) && op.opcode == 0xff) {
		rule_add(rule, SLOT_PC, arch->sp, 0, true);
		rule_add(rule, arch->sp, arch->sp, arch->word_size, false);
		return;
	}
	while (exact && rule->frameless < MAX_LEAF_SIZE &&
	       !sets_up_frame(code, address - rule->frameless))
		rule->frameless++;
	arch_follow_frame_pointer(arch, rule);
}

static void find_rule(struct code *code, uint64_t address, unsigned question, struct rule *rule)
{
	const struct arch *arch = code->elf.machine == EM_386 ? &i386_arch : &x86_64_arch;
	bool exact = question & RULE_EXACT;

	if (question & RULE_FIXED_FRAME) {
		x86_frame_find_rule(code, address, rule);
		return;
	}
	/* Reading the code costs more than the table does, so that is put off where it can be. */
	if (!exact)
		find_call(code, address, question, rule);
	if (code->elf.wide && go_find_rule(code, address, exact, rule))
		return;
	if ((exact || rule->flags) && compile_find_rule(code, arch, address, exact, rule)) {
		if (exact)
			correct_at_lea(arch, code, address, rule);
		return;
	}
	if (is_sigreturn(arch, code, address, rule) ||
	    (!exact && !rule->flags && compile_find_rule(code, arch, address, false, rule)))
		return;
	if (code_is_entry(code, address, exact) || ends_thread(code, address))
		rule->flags |= RULE_OUTERMOST;
	else
		guess(arch, code, address, exact, rule);
}

/*
 * A trampoline such as CPython's is "sub $N, %rsp; call *REGISTER; add $N, %rsp; ret".  It keeps no
 * frame pointer, so going by that would skip its caller.
 */
static bool find_generated_rule(const uint8_t *at, struct rule *rule)
{
	bool has_room = true;

	if (memcmp(at, "\x48\x83\xec", 3) == 0) {
		has_room = false;
		at += 4;
	}
	if (indirect_call_length(at) == 2) {
		at += 2;
	} else if (*at == 0xc3) {
		has_room = false;
		at -= 4;
	}
	if (memcmp(at, "\x48\x83\xc4", 3) != 0 || at[3] > INT8_MAX || at[4] != 0xc3)
		return false;
	rule->flags = RULE_RETURNS_HERE;
	rule_add(rule, SLOT_PC, x86_64_arch.sp, has_room * at[3], true);
	rule_add(rule, x86_64_arch.sp, x86_64_arch.sp, has_room * at[3] + 8, false);
	return true;
}

static const uint8_t narrow_perf[] = { 0, 3, 1, 2, 6, 7, 5, 4, NO };

const struct arch i386_arch = {
	.machine = EM_386,
	.word_size = 4,
	.sp = 4,
	.fp = 5,
	.registers = 8,
	.address_mask = UINT32_MAX,
	.saved = { (const uint8_t[]){ 3, 1, 2, 6, 7, 5, 0, NO, NO, NO, NO, NO, NO, NO, NO, 4 }, 16,
		   12 },
	.perf_mask = 0x1ff,
	.perf = { narrow_perf, 9, 8 },
	.find_rule = find_rule,
	.correct_row = correct_row,
};

static bool has_narrow_code_segment(const uint64_t *saved)
{
	return (uint16_t)saved[17] == 0x23;
}

const struct arch x86_64_arch = {
	.machine = EM_X86_64,
	.word_size = 8,
	.sp = 7,
	.fp = 6,
	.registers = 16,
	.address_mask = UINT64_MAX,
	.saved = { (const uint8_t[]){ 15, 14, 13, 12, 6, 3,  11, 10, 9,	 8,
				      0,  2,  1,  4,  5, NO, NO, NO, NO, 7 },
		   20, 16 },
	.perf_mask = 0xff01ff,
	.perf = { (const uint8_t[]){ 0, 3, 2, 1, 4, 5, 6, 7, NO, 8, 9, 10, 11, 12, 13, 14, 15 }, 17,
		  8 },
	.narrow = &i386_arch,
	.is_narrow = has_narrow_code_segment,
	.narrow_saved = { (const uint8_t[]){ NO, NO, NO, NO, 5, 3,  NO, NO, NO, NO,
					     0,	 1,  2,	 6,  7, NO, NO, NO, NO, 4 },
			  20, 16 },
	.narrow_perf = { narrow_perf, 9, 8 },
	.find_rule = find_rule,
	.correct_row = correct_row,
	.has_red_zone = true,
	.find_generated_rule = find_generated_rule,
};
