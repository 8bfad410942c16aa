/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * 32-bit PowerPC.  Each frame starts with the address of its caller's, in whose second word it
 * keeps its return address.  So only an interrupted function, which may have no frame, needs a
 * closer look.
 */
#include <elf.h>

#include "daemon/unwind/arch/risc/risc.h"
#include "daemon/unwind/compile.h"

#define NO SLOT_NONE
#define SP 1
#define LINK 2 /* in the slot of the thread pointer, which no rule needs */
#define SAVED_PC 32
#define SAVED_LINK 36

#define SYSTEM_CALL 0x44000002
#define LOAD_NUMBER(call) (0x38000000U + (call)) /* li r0 */
#define SYS_EXIT 1
#define SYS_SIGRETURN 119
#define SYS_RT_SIGRETURN 172
#define GET_OWN_ADDRESS 0x429f0000 /* bcl 20,31 */
#define MTCTR_R11 0x7d6903a6

enum opcode {
	OP_MULLI = 7,
	OP_SUBFIC,
	OP_ADDIC = 12,
	OP_ADDIC_DOT,
	OP_ADDI,
	OP_ADDIS,
	OP_BC,
	OP_B = 18,
	OP_BY_REGISTER,
	OP_RLWIMI,
	OP_ORI = 24,
	OP_ANDIS = 29,
	OP_EXTENDED = 31,
	OP_LWZ,
	OP_LBZU = 35,
	OP_STW,
	OP_STWU,
	OP_LHZ = 40,
	OP_LHAU = 43,
};

enum extended_opcode {
	X_TRAP = 4,
	X_BCLR = 16,
	X_STWUX = 183,
	X_ADD = 266,
	X_MFSPR = 339,
	X_OR = 444,
	X_MTSPR = 467,
	X_BCCTR = 528,
};

/* The others are not used to make a frame or to undo one. */
static void run_extended(uint32_t op, struct risc_instruction *in, struct model *m)
{
	unsigned rt = op >> 21 & 31, ra = op >> 16 & 31, rb = op >> 11 & 31;
	bool is_link = ra == 8 && !rb;
	struct term before = m->reg[rt];

	switch (op >> 1 & 0x3ff) {
	case X_TRAP:
		in->flow = rt == 31 ? RISC_END : RISC_NEXT;
		break;
	case X_STWUX:
		risc_add(m, ra, ra, rb);
		model_store(m, m->reg[ra], before);
		break;
	case X_ADD:
		risc_add(m, rt, ra, rb);
		break;
	case X_OR:
		m->reg[ra] = rt == rb ? before : MODEL_UNKNOWN;
		break;
	case X_MFSPR:
		m->reg[rt] = is_link ? m->reg[LINK] : MODEL_UNKNOWN;
		break;
	case X_MTSPR:
		if (is_link)
			m->reg[LINK] = before;
		break;
	default:
		break;
	}
}

static void run_branch(struct code *code, uint32_t op, struct risc_instruction *in, struct model *m)
{
	unsigned opcode = op >> 26, extended = op >> 1 & 0x3ff;

	if (opcode == OP_BY_REGISTER && extended != X_BCLR && extended != X_BCCTR)
		return;
	risc_branch(in, code_signed(op & ~3U, opcode == OP_B ? 26 : 16),
		    opcode != OP_B && (op >> 21 & 0x14) != 0x14);
	if ((op & 0xffff0001) == (GET_OWN_ADDRESS | 1)) {
		m->reg[LINK] = MODEL_UNKNOWN;
	} else if (op & 1) {
		in->flow = RISC_CALL;
	} else if (opcode == OP_BY_REGISTER) {
		/* The stubs of the PLT load r11, where a switch would add to it. */
		in->flow = code_word(code, in->address - 4) == MTCTR_R11 &&
					   code_word(code, in->address - 8) >> 26 == OP_LWZ
				   ? RISC_TAIL_CALL
				   : RISC_JUMP;
		in->destination = extended == X_BCLR ? m->reg[LINK] : MODEL_UNKNOWN;
	}
}

static void run(struct code *code, struct risc_instruction *in, struct model *m)
{
	uint32_t op = code_word(code, in->address), constant = (uint32_t)code_signed(op, 16);
	unsigned opcode = op >> 26, rt = op >> 21 & 31, ra = op >> 16 & 31;
	struct term base = ra ? m->reg[ra] : model_constant(0), value = m->reg[rt];

	in->size = 4;
	if (!opcode) {
		in->flow = RISC_END;
	} else if (opcode == OP_BC || opcode == OP_B || opcode == OP_BY_REGISTER) {
		run_branch(code, op, in, m);
	} else if (opcode == OP_EXTENDED) {
		run_extended(op, in, m);
	} else if (opcode == OP_ADDI || opcode == OP_ADDIS) {
		m->reg[rt] = model_plus(base, opcode == OP_ADDI ? constant : op << 16);
	} else if (opcode == OP_LWZ) {
		m->reg[rt] = model_load(m, model_plus(base, constant));
	} else if (opcode == OP_STW || opcode == OP_STWU) {
		if (opcode == OP_STWU)
			m->reg[ra] = model_plus(base, constant);
		/* Any other would only crowd these out. */
		if (value.base == LINK || value.base == SP || (ra == SP && rt == 0))
			model_store(m, model_plus(base, constant), value);
	} else if (opcode >= OP_RLWIMI && opcode <= OP_ANDIS) {
		m->reg[ra] = opcode == OP_ORI ? risc_or(value, op & 0xffff) : MODEL_UNKNOWN;
	} else if (opcode == OP_MULLI || opcode == OP_SUBFIC || opcode == OP_ADDIC ||
		   opcode == OP_ADDIC_DOT || (opcode > OP_LWZ && opcode <= OP_LBZU) ||
		   (opcode >= OP_LHZ && opcode <= OP_LHAU)) {
		m->reg[rt] = MODEL_UNKNOWN;
	}
}

static const struct risc_set powerpc_set = {
	.sp = SP, .link = LINK, .alignment = 4, .has_back_chain = true, .run = run
};

static bool makes_call(struct code *code, uint64_t address, unsigned call)
{
	return code_word(code, address) == LOAD_NUMBER(call) &&
	       code_word(code, address + 4) == SYSTEM_CALL;
}

/* The kernel's frame has a pointer to the registers. */
static void return_from_signal(struct rule *rule, bool has_siginfo)
{
	rule_add(rule, SLOT_FRAME, SP, has_siginfo ? 256 : 92, true);
	rule_add(rule, SLOT_PC, SLOT_FRAME, 4 * SAVED_PC, true);
	for (int32_t i = 0; i < SAVED_PC; i++)
		rule_add(rule, (unsigned)i, SLOT_FRAME, 4 * (i == LINK ? SAVED_LINK : i), true);
	rule->flags |= RULE_SIGNAL;
}

static bool follows_call(struct code *code, uint64_t address)
{
	struct model m;

	model_init(&m, SP);
	return risc_run(&powerpc_set, code, address - 4, &m).flow == RISC_CALL;
}

static void find_rule(struct code *code, uint64_t address, unsigned question, struct rule *rule)
{
	bool exact = question & RULE_EXACT,
	     has_siginfo = makes_call(code, address, SYS_RT_SIGRETURN);

	if (!exact && follows_call(code, address))
		rule->flags |= RULE_RETURNS_HERE;
	/* clone() makes the exit call straight after the thread's function. */
	if (has_siginfo || makes_call(code, address, SYS_SIGRETURN))
		return_from_signal(rule, has_siginfo);
	else if (code_is_entry(code, address, exact) ||
		 (!exact && makes_call(code, address, SYS_EXIT)))
		rule->flags |= RULE_OUTERMOST;
	else if (!exact || !compile_find_rule(code, &powerpc_arch, address, true, rule))
		risc_find_rule(&powerpc_set, code, address, exact, rule);
}

static const uint8_t slots[] = { 0,  1,	 NO, 3,	 4,  5,	 6,  7,	 8,  9,	 10,  11, 12,
				 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23,  24, 25,
				 26, 27, 28, 29, 30, 31, NO, NO, NO, NO, LINK };

const struct arch powerpc_arch = {
	.machine = EM_PPC,
	.word_size = 4,
	.sp = SP,
	.fp = SLOT_NONE,
	.link = LINK,
	.registers = 32,
	.address_mask = UINT32_MAX,
	.saved = { slots, SAVED_LINK + 1, SAVED_PC },
	.perf_mask = (UINT64_C(1) << (SAVED_LINK + 1)) - 1,
	.perf = { slots, SAVED_LINK + 1, SAVED_PC },
	.perf_is_recent = true,
	.find_rule = find_rule,
};
