/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * 32-bit ARM and Thumb.  Its tables describe only the body of a function, and plain C often has
 * none, so the code itself is followed for an interrupted function and wherever they are silent.
 */
#include <elf.h>

#include "daemon/unwind/arch.h"
#include "daemon/unwind/arch/arm/exidx.h"
#include "daemon/unwind/arch/arm/registers.h"
#include "daemon/unwind/arch/arm/trace.h"
#include "daemon/unwind/compile.h"

#define STATUS 16
#define SYS_EXIT 1
#define SYS_SIGRETURN 119
#define SYS_RT_SIGRETURN 173
#define NEIGHBOURS 16

/* Nearly all ARM instructions have the condition "always" in their top bits. */
static bool looks_like_thumb(struct code *code, uint64_t address)
{
	unsigned always = 0;

	for (unsigned i = 0; i < NEIGHBOURS; i++)
		always += code_word(code, address - 2 * NEIGHBOURS + 4 * i) >> 28 == 0xe;
	return address % 4 || always < NEIGHBOURS / 2;
}

static bool follows_call(struct code *code, uint64_t address, bool thumb)
{
	uint32_t op = code_word(code, address - 4);

	if (thumb)
		return (op >> 16 & 0xff87) == 0x4780 || (op & 0xc000f800) == 0xc000f000;
	return (op & 0x0f000000) == 0x0b000000 || op >> 25 == 0x7d ||
	       (op & 0x0ffffff0) == 0x012fff30 ||
	       (code_word(code, address - 8) & 0x0fffffff) == 0x01a0e00f;
}

/* The number of the system call that the code makes at once, or 0. */
static uint32_t next_system_call(struct code *code, uint64_t address, bool thumb)
{
	uint32_t op = code_word(code, address);

	if (!thumb)
		return op >> 8 == 0xe3a070 && code_word(code, address + 4) >> 24 == 0xef ? op & 0xff
											 : 0;
	if ((op & 0xffffff00) == 0xdf002700)
		return op & 0xff;
	return (op & 0xff00ffff) == 0x0700f04f && code_half(code, address + 4) == 0xdf00
		       ? op >> 16 & 0xff
		       : 0;
}

/* The kernel's frame has the registers 32 bytes into a ucontext, which may follow a siginfo. */
static void return_from_signal(struct rule *rule, bool has_siginfo)
{
	for (unsigned i = 0; i <= STATUS; i++)
		rule_add(rule, i == ARM_PC ? SLOT_PC : i, ARM_SP,
			 (has_siginfo ? 160 : 32) + 4 * (int32_t)i, true);
	rule->flags |= RULE_SIGNAL;
}

static void find_rule(struct code *code, uint64_t address, unsigned question, struct rule *rule)
{
	bool exact = question & RULE_EXACT;
	bool thumb = question & RULE_EITHER_SET ? looks_like_thumb(code, address)
						: question & RULE_COMPRESSED;
	uint32_t call = next_system_call(code, address, thumb);
	enum trace_result traced = TRACE_LOST;

	if (!exact && follows_call(code, address, thumb))
		rule->flags |= RULE_RETURNS_HERE;
	if (call == SYS_SIGRETURN || call == SYS_RT_SIGRETURN) {
		return_from_signal(rule, call == SYS_RT_SIGRETURN);
		return;
	}
	if (exact)
		traced = trace_find_rule(code, (uint32_t)address, thumb, true, rule);
	if (traced == TRACE_FOUND || traced == TRACE_IN_PROLOGUE ||
	    compile_find_rule(code, &arm_arch, address, exact, rule))
		return;
	if (!exact && call != SYS_EXIT &&
	    trace_find_rule(code, (uint32_t)address, thumb, false, rule) == TRACE_FOUND)
		return;
	if (call == SYS_EXIT || code_is_entry(code, address, exact))
		rule->flags |= RULE_OUTERMOST;
	else if ((rule->flags & RULE_RETURNS_HERE) || traced == TRACE_IN_BODY)
		trace_guess_rule(code, (uint32_t)address, thumb, rule);
}

const struct arch arm_arch = {
	.machine = EM_ARM,
	.word_size = 4,
	.sp = ARM_SP,
	.fp = SLOT_NONE, /* compilers disagree on which register, and on where it points */
	.registers = ARM_PC,
	.address_mask = UINT32_MAX,
	.has_compressed_set = true,
	.saved = { NULL, STATUS + 1, ARM_PC },
	.perf_mask = 0xffff,
	.perf = { NULL, 16, ARM_PC },
	.find_rule = find_rule,
	.read_own_table = exidx_find_rule,
};
