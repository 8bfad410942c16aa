/* SPDX-License-Identifier: GPL-2.0-or-later */
/* 64-bit RISC-V, with its compressed instructions. */
#include <elf.h>

#include "daemon/unwind/arch/risc/risc.h"
#include "daemon/unwind/compile.h"

#define RA 1
#define SP 2
#define T1 6 /* what the "tail" instruction and the PLT jump by */
#define FP 8
#define A0 10

#define ECALL 0x00000073
#define LOAD_NUMBER(call) (0x893U + ((call) << 20)) /* li a7 */
#define SYS_EXIT 93
#define SYS_RT_SIGRETURN 139
#define SAVED_REGISTERS 304 /* in the kernel's signal frame: the pc, and then x1 to x31 */

enum opcode {
	OP_LOAD = 0x03,
	OP_IMMEDIATE = 0x13,
	OP_AUIPC = 0x17,
	OP_IMMEDIATE_32 = 0x1b,
	OP_STORE = 0x23,
	OP_ATOMIC = 0x2f,
	OP_REGISTER = 0x33,
	OP_LUI = 0x37,
	OP_REGISTER_32 = 0x3b,
	OP_BRANCH = 0x63,
	OP_JALR = 0x67,
	OP_JAL = 0x6f,
	OP_SYSTEM = 0x73,
};

/* Gathers a constant: "places" says where each bit goes, from bit "top" of the instruction down. */
static uint32_t gather(uint32_t op, unsigned top, const char *places)
{
	uint32_t value = 0;

	for (; *places; places++, top--)
		if (*places != '-')
			value |= (op >> top & 1) << (*places - (*places <= '9' ? '0' : 'a' - 10));
	return value;
}

static void jump(struct risc_instruction *in, struct model *m, unsigned link, unsigned by)
{
	in->flow = link == RA		    ? RISC_CALL
		   : by == T1 || link == T1 ? RISC_TAIL_CALL
		   : link		    ? RISC_END
					    : RISC_JUMP;
	in->destination = m->reg[by];
}

static void run_full(uint32_t op, struct risc_instruction *in, struct model *m)
{
	unsigned rd = op >> 7 & 31, rs1 = op >> 15 & 31, rs2 = op >> 20 & 31, kind = op >> 12 & 7;
	struct term sum = model_plus(m->reg[rs1], (uint32_t)code_signed(op >> 20, 12));

	switch (op & 0x7f) {
	case OP_LOAD:
		m->reg[rd] = kind == 3 ? model_load(m, sum) : MODEL_UNKNOWN;
		break;
	case OP_STORE:
		sum = model_plus(m->reg[rs1], (uint32_t)code_signed(op >> 25 << 5 | rd, 12));
		if (kind == 3)
			model_store(m, sum, m->reg[rs2]);
		break;
	case OP_IMMEDIATE:
	case OP_IMMEDIATE_32:
		m->reg[rd] = kind ? MODEL_UNKNOWN : sum;
		break;
	case OP_LUI:
		m->reg[rd] = model_constant(op & ~0xfffU);
		break;
	case OP_REGISTER:
		if (!kind && !(op >> 25))
			risc_add(m, rd, rs1, rs2);
		else
			model_add(m, rd, rs1, !kind && op >> 25 == 32 ? m->reg[rs2] : MODEL_UNKNOWN,
				  true);
		break;
	case OP_AUIPC:
	case OP_ATOMIC:
	case OP_REGISTER_32:
		m->reg[rd] = MODEL_UNKNOWN;
		break;
	case OP_BRANCH:
		risc_branch(in, code_signed(gather(op, 31, "ca98765-------------4321b"), 13), true);
		break;
	case OP_JAL:
		risc_branch(in, code_signed(gather(op, 31, "ka987654321bjihgfedc"), 21), false);
		in->flow = rd == RA ? RISC_CALL : rd ? RISC_END : RISC_BRANCH;
		break;
	case OP_JALR:
		jump(in, m, rd, rs1);
		break;
	case OP_SYSTEM:
		m->reg[op == ECALL ? A0 : rd] = MODEL_UNKNOWN;
		in->flow = kind || op == ECALL ? RISC_NEXT : RISC_END;
		break;
	default:
		break;
	}
}

#define COMPRESSED(quadrant, kind) ((kind) << 2 | (quadrant))

static void run_compressed(uint32_t op, struct risc_instruction *in, struct model *m)
{
	unsigned rd = op >> 7 & 31, rs2 = op >> 2 & 31, low = 8 + rs2 % 8, high = 8 + rd % 8;
	uint32_t small = (uint32_t)code_signed(gather(op, 12, "5-----43210"), 6);
	bool bit_12 = op & 0x1000;

	switch (COMPRESSED(op & 3, op >> 13)) {
	case COMPRESSED(0, 0): /* addi4spn */
		m->reg[low] = model_plus(m->reg[SP], gather(op, 12, "54987623"));
		in->flow = op ? RISC_NEXT : RISC_END;
		break;
	case COMPRESSED(0, 2): /* lw and ld */
	case COMPRESSED(0, 3):
		m->reg[low] = MODEL_UNKNOWN;
		break;
	case COMPRESSED(1, 0): /* addi and addiw */
	case COMPRESSED(1, 1):
		m->reg[rd] = model_plus(m->reg[rd], small);
		break;
	case COMPRESSED(1, 2): /* li */
		m->reg[rd] = model_constant(small);
		break;
	case COMPRESSED(1, 3): /* addi16sp or lui */
		m->reg[rd] = rd != SP ? model_constant(small << 12)
				      : model_plus(m->reg[SP],
						   (uint32_t)code_signed(
							   gather(op, 12, "9-----46875"), 10));
		break;
	case COMPRESSED(1, 4): /* shifts and logic */
		m->reg[high] = MODEL_UNKNOWN;
		break;
	case COMPRESSED(1, 5): /* j */
		risc_branch(in, code_signed(gather(op, 12, "b498a673215"), 12), false);
		break;
	case COMPRESSED(1, 6): /* beqz and bnez */
	case COMPRESSED(1, 7):
		risc_branch(in, code_signed(gather(op, 12, "843---76215"), 9), true);
		break;
	case COMPRESSED(2, 0): /* slli and lwsp */
	case COMPRESSED(2, 2):
		m->reg[rd] = MODEL_UNKNOWN;
		break;
	case COMPRESSED(2, 3): /* ldsp */
		m->reg[rd] = model_load(m, model_plus(m->reg[SP], gather(op, 12, "5-----43876")));
		break;
	case COMPRESSED(2, 4): /* mv, add, jr, jalr or ebreak */
		if (rs2)
			risc_add(m, rd, bit_12 ? rd : 0, rs2);
		else if (rd)
			jump(in, m, bit_12 * RA, rd);
		else
			in->flow = RISC_END;
		break;
	case COMPRESSED(2, 7): /* sdsp */
		model_store(m, model_plus(m->reg[SP], gather(op, 12, "543876")), m->reg[rs2]);
		break;
	default:
		break;
	}
}

static void run(struct code *code, struct risc_instruction *in, struct model *m)
{
	uint32_t op = code_half(code, in->address);

	m->reg[0] = model_constant(0);
	in->size = op % 4 == 3 ? 4 : 2;
	if (in->size == 4)
		run_full(code_word(code, in->address), in, m);
	else
		run_compressed(op, in, m);
}

static const struct risc_set riscv_set = { .sp = SP,
					   .link = RA,
					   .frame_pointers = { FP },
					   .alignment = 2,
					   .preserved = 0x0ffc031c,
					   .run = run };

static bool follows_call(struct code *code, uint64_t address)
{
	uint32_t op = code_word(code, address - 4);

	return (op & 0xff7) == (RA << 7 | OP_JALR) || (op >> 16 & 0xf07f) == 0x9002;
}

static bool makes_call(struct code *code, uint64_t address, unsigned call)
{
	return code_word(code, address) == LOAD_NUMBER(call) &&
	       code_word(code, address + 4) == ECALL;
}

static void find_rule(struct code *code, uint64_t address, unsigned question, struct rule *rule)
{
	bool exact = question & RULE_EXACT;

	if (!exact && follows_call(code, address))
		rule->flags |= RULE_RETURNS_HERE;
	if (makes_call(code, address, SYS_RT_SIGRETURN)) {
		for (unsigned i = 0; i < MODEL_REGISTERS; i++)
			rule_add(rule, i ? i : SLOT_PC, SP, SAVED_REGISTERS + 8 * (int32_t)i, true);
		rule->flags |= RULE_SIGNAL;
	} else if (!exact && makes_call(code, address, SYS_EXIT)) {
		rule->flags |= RULE_OUTERMOST; /* clone(), straight after the thread's function */
	} else if (!compile_find_rule(code, &riscv_arch, address, exact, rule)) {
		if (code_is_entry(code, address, exact))
			rule->flags |= RULE_OUTERMOST;
		else
			risc_find_rule(&riscv_set, code, address, exact, rule);
	}
}

const struct arch riscv_arch = {
	.machine = EM_RISCV,
	.word_size = 8,
	.sp = SP,
	.fp = SLOT_NONE, /* a leaf keeps another record than its callers do */
	.registers = 32,
	.address_mask = UINT64_MAX,
	.saved = { NULL, 32, 0 },
	.perf_mask = UINT32_MAX,
	.perf = { NULL, 32, 0 },
	.perf_is_recent = true,
	.find_rule = find_rule,
};
