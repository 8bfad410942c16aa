/* SPDX-License-Identifier: GPL-2.0-or-later */
/* AArch64, where every function that makes a call keeps a frame record unless told otherwise. */
#include <elf.h>

#include "daemon/unwind/arch.h"
#include "daemon/unwind/compile.h"

#define NO SLOT_NONE
#define FP 29
#define LR 30
#define SP 31
#define MAX_LOOK_AHEAD 512
#define MAX_BRANCHES 32

/* The kernel puts a frame record just above its signal frame, which has the registers at 312. */
#define SAVED_REGISTERS (312 - 4688)

static bool is_call(uint32_t op)
{
	return op >> 26 == 0x25 || (op & 0xfefff000) == 0xd63f0000;
}

static bool is_sigreturn(struct code *code, uint64_t address, struct rule *rule)
{
	if (code_word(code, address) != 0xd2801168 || code_word(code, address + 4) != 0xd4000001)
		return false;
	for (unsigned slot = 0; slot <= SLOT_PC; slot++)
		rule_add(rule, slot, FP, SAVED_REGISTERS + 8 * (int32_t)slot, true);
	rule->flags |= RULE_SIGNAL;
	return true;
}

/* A pair of x29 and x30 at the stack pointer, with any offset. */
static bool moves_record(uint32_t op, bool load)
{
	return (op & 0xfe407fff) == (0xa8007bfd | (uint32_t)load << 22);
}

static int32_t conditional_distance(uint32_t op)
{
	if ((op & 0xff000010) == 0x54000000 || (op & 0x7e000000) == 0x34000000)
		return 4 * code_signed(op >> 5, 19);
	return (op & 0x7e000000) == 0x36000000 ? 4 * code_signed(op >> 5, 14) : 0;
}

/*
 * Whether the record is in place shows in what comes next: a call or its removal says that it is,
 * and a return or its making says that the link register still holds the caller.
 */
static void look_ahead(struct code *code, uint64_t address, struct rule *rule)
{
	uint64_t exits[MAX_BRANCHES];
	unsigned exit_count = 0;
	bool uses_stack = false;

	for (unsigned i = 0; i < MAX_LOOK_AHEAD; i++, address += 4) {
		uint32_t op = code_word(code, address);
		int32_t distance = conditional_distance(op);

		uses_stack |= (op >> 5 & 31) == SP &&
			      ((op & 0x0a000000) == 0x08000000 || (op & 0x1f000000) == 0x11000000);
		if (is_call(op) || moves_record(op, true)) {
			arch_follow_frame_pointer(&aarch64_arch, rule);
			return;
		}
		if ((op & 0xfffff000) == 0xd65f0000 || (op & 0xffffffdf) == 0xd61f0200 ||
		    moves_record(op, false) || (op & 0xff0003ff) == 0x910003fd) {
			rule_add(rule, SLOT_PC, LR, 0, false);
			rule->flags |= uses_stack ? RULE_LOOSE_SP : 0;
			return;
		}
		if (distance > 0 && exit_count < MAX_BRANCHES)
			exits[exit_count++] = address + (uint64_t)distance;
		distance = op >> 26 == 5 ? 4 * code_signed(op, 26) : 4;
		/* A jump backwards may close a loop; one through a register is unknown. */
		if (exit_count && (distance <= 0 || op >> 16 == 0xd61f))
			address = exits[--exit_count] - 4;
		else if (op && op >> 16 != 0xd61f)
			address += (uint64_t)(distance - 4);
		else
			return;
	}
}

static void find_rule(struct code *code, uint64_t address, unsigned question, struct rule *rule)
{
	bool exact = question & RULE_EXACT;

	if (!exact && is_call(code_word(code, address - 4)))
		rule->flags |= RULE_RETURNS_HERE;
	if (is_sigreturn(code, address, rule) ||
	    compile_find_rule(code, &aarch64_arch, address, exact, rule))
		return;
	if (exact)
		look_ahead(code, address, rule);
	else
		arch_follow_frame_pointer(&aarch64_arch, rule);
}

static bool is_in_arm_state(const uint64_t *saved)
{
	return saved[33] & 0x10;
}

static const uint8_t narrow[] = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11,
				  12, 13, 14, NO, NO, NO, NO, NO, NO, NO, NO, NO,
				  NO, NO, NO, NO, NO, NO, NO, NO, NO, 16 };

const struct arch aarch64_arch = {
	.machine = EM_AARCH64,
	.word_size = 8,
	.sp = SP,
	.fp = FP,
	.registers = 32,
	.address_mask = (UINT64_C(1) << 48) - 1, /* above that, a return address may be signed */
	.saved = { NULL, 33, 32 },
	.perf_mask = (UINT64_C(1) << 33) - 1,
	.perf = { NULL, 33, 32 },
	.narrow = &arm_arch,
	.is_narrow = is_in_arm_state,
	.narrow_saved = { narrow, 34, 32 },
	.narrow_perf = { narrow, 33, 32 },
	.find_rule = find_rule,
};
