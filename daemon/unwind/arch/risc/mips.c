/* SPDX-License-Identifier: GPL-2.0-or-later */
/* 32-bit MIPS, with the o32 ABI and up to release 5. */
#include <elf.h>

#include "daemon/unwind/arch/risc/mips.h"
#include "daemon/unwind/compile.h"

#define SYSCALL 0x0000000c
#define LOAD_NUMBER(call) (0x24020000U + 4000 + (call)) /* li v0 */
#define SYS_EXIT 1
#define SYS_SIGRETURN 119
#define SYS_RT_SIGRETURN 193

enum opcode {
	OP_SPECIAL,
	OP_REGIMM,
	OP_J,
	OP_JAL,
	OP_BEQ,
	OP_BGTZ = 7,
	OP_ADDI,
	OP_ADDIU,
	OP_ORI = 13,
	OP_LUI = 15,
	OP_COP1 = 17,
	OP_BEQL = 20,
	OP_BGTZL = 23,
	OP_SPECIAL2 = 28,
	OP_JALX,
	OP_SPECIAL3 = 31,
	OP_LW = 35,
	OP_LWR = 38,
	OP_SW = 43,
	OP_LL = 48,
	OP_SC = 56,
};

enum function {
	FN_JR = 8,
	FN_JALR,
	FN_SYSCALL = 12,
	FN_BREAK,
	FN_ADDU = 33,
	FN_SUBU = 35,
	FN_OR = 37,
	FN_TGE = 48,
};

static void run_special(uint32_t op, struct risc_instruction *in, struct model *m)
{
	unsigned function = op & 63, rs = op >> 21 & 31, rt = op >> 16 & 31, rd = op >> 11 & 31;

	if (function == FN_JR || function == FN_JALR) {
		in->flow = function == FN_JALR && rd ? RISC_CALL
			   : rs == MIPS_T9	     ? RISC_TAIL_CALL
						     : RISC_JUMP;
		in->destination = m->reg[rs];
		in->has_delay_slot = true;
	} else if (function == FN_BREAK) {
		in->flow = RISC_END;
	} else if (function == FN_SYSCALL) {
		m->reg[2] = m->reg[3] = m->reg[7] = MODEL_UNKNOWN;
	} else if (function == FN_ADDU || (function == FN_OR && (!rs || !rt))) {
		risc_add(m, rd, rs, rt);
	} else if (function == FN_SUBU) {
		model_add(m, rd, rs, m->reg[rt], true);
	} else if (function < FN_TGE) {
		m->reg[rd] = MODEL_UNKNOWN;
	}
}

static void run_branch(uint32_t op, struct risc_instruction *in, struct model *m)
{
	unsigned opcode = op >> 26, rs = op >> 21 & 31, rt = op >> 16 & 31;
	int32_t distance = 4 + 4 * code_signed(op, 16);
	bool always = (opcode == OP_BEQ && rs == rt) || (opcode == OP_REGIMM && !rs && rt % 2);

	risc_branch(in, distance, !always);
	in->has_delay_slot = true;
	in->is_likely = opcode == OP_REGIMM || opcode == OP_COP1 ? rt & 2 : opcode >= OP_BEQL;
	if (opcode != OP_REGIMM || rt < 16)
		return;
	/* One that links but goes nowhere is how code finds its own address. */
	in->flow = distance == 8 || (!rs && !always) ? RISC_NEXT : RISC_CALL;
	m->reg[MIPS_RA] = MODEL_UNKNOWN;
}

static void run(struct code *code, struct risc_instruction *in, struct model *m)
{
	uint32_t op = code_word(code, in->address), constant = (uint32_t)code_signed(op, 16);
	unsigned opcode = op >> 26, rs = op >> 21 & 31, rt = op >> 16 & 31;

	in->size = 4;
	m->reg[0] = model_constant(0);
	if (opcode == OP_SPECIAL) {
		run_special(op, in, m);
	} else if (opcode == OP_J || opcode == OP_JAL || opcode == OP_JALX) {
		in->flow = opcode == OP_J ? RISC_BRANCH : RISC_CALL;
		in->target = ((in->address + 4) & 0xf0000000) | (op << 2 & 0x0fffffff);
		in->has_delay_slot = true;
	} else if ((opcode == OP_REGIMM && !(rt & 12)) || (opcode >= OP_BEQ && opcode <= OP_BGTZ) ||
		   (opcode >= OP_BEQL && opcode <= OP_BGTZL) || (opcode == OP_COP1 && rs == 8)) {
		run_branch(op, in, m);
	} else if (opcode == OP_ADDIU || opcode == OP_ADDI) {
		m->reg[rt] = model_plus(m->reg[rs], constant);
	} else if (opcode == OP_ORI) {
		m->reg[rt] = risc_or(m->reg[rs], op & 0xffff);
	} else if (opcode == OP_LUI) {
		m->reg[rt] = model_constant(op << 16);
	} else if (opcode == OP_LW) {
		m->reg[rt] = model_load(m, model_plus(m->reg[rs], constant));
	} else if (opcode == OP_SW) {
		model_store(m, model_plus(m->reg[rs], constant), m->reg[rt]);
	} else if (opcode == OP_SPECIAL2 || (opcode == OP_SPECIAL3 && (op & 63) == 32)) {
		m->reg[op >> 11 & 31] = MODEL_UNKNOWN;
	} else if ((opcode > OP_ADDIU && opcode < OP_LUI) || (opcode == OP_COP1 && rs < 4) ||
		   (opcode >= OP_SPECIAL3 && opcode <= OP_LWR) || opcode == OP_LL ||
		   opcode == OP_SC) {
		m->reg[rt] = MODEL_UNKNOWN;
	}
	if (!op && !code_has(code, in->address))
		in->flow = RISC_END;
}

static const struct risc_set mips32_set = { MIPS_REGISTERS, .alignment = 4, .run = run };

static bool is_call(const struct risc_set *set, struct code *code, uint64_t address, unsigned size)
{
	struct risc_instruction in;
	struct model m;

	model_init(&m, MIPS_SP);
	in = risc_run(set, code, address - size, &m);
	return in.flow == RISC_CALL && in.size + in.has_delay_slot * set->alignment == size;
}

static bool follows_call(const struct risc_set *set, struct code *code, uint64_t address)
{
	for (unsigned size = set->alignment; size <= 8; size += set->alignment)
		if (is_call(set, code, address, size))
			return true;
	return false;
}

static bool makes_call(struct code *code, uint64_t address, unsigned call)
{
	return code_word(code, address) == LOAD_NUMBER(call) &&
	       code_word(code, address + 4) == SYSCALL;
}

/* The kernel's sigcontext has the pc and then the registers, in 64 bits each. */
static void return_from_signal(const struct code *code, struct rule *rule, bool has_siginfo)
{
	int32_t pc = (has_siginfo ? 176 : 24) + 8 + 4 * code->elf.big_endian;

	rule_add(rule, SLOT_PC, MIPS_SP, pc, true);
	for (unsigned i = 1; i <= MIPS_RA; i++)
		rule_add(rule, i, MIPS_SP, pc + 8 + 8 * (int32_t)i, true);
	rule->flags |= RULE_SIGNAL;
}

static void find_rule(struct code *code, uint64_t address, unsigned question, struct rule *rule)
{
	const struct risc_set *set = question & RULE_COMPRESSED ? &mips16_set : &mips32_set;
	bool exact = question & RULE_EXACT,
	     has_siginfo = makes_call(code, address, SYS_RT_SIGRETURN);

	if (!exact && follows_call(set, code, address))
		rule->flags |= RULE_RETURNS_HERE;
	/* clone() makes the exit call straight after the thread's function. */
	if (has_siginfo || makes_call(code, address, SYS_SIGRETURN))
		return_from_signal(code, rule, has_siginfo);
	else if (code_is_entry(code, address, exact) ||
		 (!exact && makes_call(code, address + 4, SYS_EXIT)))
		rule->flags |= RULE_OUTERMOST;
	else if (set == &mips16_set || !compile_find_rule(code, &mips_arch, address, exact, rule))
		risc_find_rule(set, code, address, exact, rule);
}

#define NO SLOT_NONE

const struct arch mips_arch = {
	.machine = EM_MIPS,
	.word_size = 4,
	.sp = MIPS_SP,
	.fp = SLOT_NONE,
	.registers = 32,
	.address_mask = UINT32_MAX,
	.has_compressed_set = true,
	.saved = { NULL, 33, 32 },
	/* No more than is needed: the kernel warns if it is asked for k0 or k1. */
	.perf_mask = 0xf0020001,
	.perf = { (const uint8_t[]){ NO, 17, 28, 29, 30, 31 }, 6, 0 },
	.perf_is_recent = true,
	.find_rule = find_rule,
};
