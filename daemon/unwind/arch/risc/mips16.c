/* SPDX-License-Identifier: GPL-2.0-or-later */
/* MIPS16e, in which OpenWrt builds most of its packages. */
#include "daemon/unwind/arch/risc/mips.h"

enum opcode {
	OP_ADDIUSP,
	OP_B = 2,
	OP_JAL,
	OP_BEQZ,
	OP_BNEZ,
	OP_RRI_A = 8,
	OP_ADDIU8,
	OP_I8 = 12,
	OP_LI,
	OP_LB = 16,
	OP_LWSP = 18,
	OP_LW,
	OP_LHU = 21,
	OP_LWPC,
	OP_SWSP = 26,
	OP_SW,
	OP_RRR,
	OP_RR,
	OP_EXTEND,
};

enum i8_function {
	I8_BTEQZ,
	I8_BTNEZ,
	I8_SWRASP,
	I8_ADJSP,
	I8_SAVE_RESTORE,
	I8_MOV32R,
	I8_MOVR32 = 7,
};

/* An instruction, and the one before it that gives it a longer constant; or 0. */
struct halves {
	uint32_t op, extension;
};

static unsigned register_at(uint32_t op, unsigned shift)
{
	unsigned number = op >> shift & 7;

	return number < 2 ? MIPS_S0 + number : number;
}

/* The extended constant; or else "plain", which is the instruction's own, scaled. */
static uint32_t constant_of(struct halves h, int32_t plain)
{
	uint32_t bits = h.extension << 11 | (h.extension & 0x7e0) | (h.op & 31);

	return (uint32_t)(h.extension ? code_signed(bits, 16) : plain);
}

static void branch(struct risc_instruction *in, struct halves h, unsigned bits)
{
	int64_t halves = (int32_t)constant_of(h, code_signed(h.op, bits));

	risc_branch(in, in->size + 2 * halves, bits == 8);
}

/* The registers lie down from the top of the frame: ra, s8, s7 to s2, s1 and s0. */
static void save_or_restore(struct halves h, struct model *m)
{
	static const uint8_t order[] = {
		MIPS_RA, MIPS_FP, 23, 22, 21, 20, 19, 18, MIPS_S1, MIPS_S0
	};
	uint32_t size = 8 * ((h.extension & 0xf0) | (h.op & 15)), more = h.extension >> 8 & 7;
	uint32_t chosen = (h.op >> 6 & 1) | (0xff00U >> more & 0xff) | (h.op & 0x10) << 4 |
			  (h.op & 0x20) << 4;
	bool saves = h.op & 0x80;
	struct term top;

	size = size || h.extension ? size : 128;
	top = model_plus(m->reg[MIPS_SP], saves ? 0 : size);
	for (uint32_t i = 0, down = 0; i < ARRAY_SIZE(order); i++) {
		if (!(chosen >> i & 1))
			continue;
		down += 4;
		if (saves)
			model_store(m, model_plus(top, -down), m->reg[order[i]]);
		else
			m->reg[order[i]] = model_load(m, model_plus(top, -down));
	}
	m->reg[MIPS_SP] = model_plus(top, saves ? -size : 0);
}

static void run_i8(struct halves h, struct risc_instruction *in, struct model *m)
{
	switch (h.op >> 8 & 7) {
	case I8_BTEQZ:
	case I8_BTNEZ:
		branch(in, h, 8);
		break;
	case I8_SWRASP:
		model_store(m, model_plus(m->reg[MIPS_SP], constant_of(h, 4 * (uint8_t)h.op)),
			    m->reg[MIPS_RA]);
		break;
	case I8_ADJSP:
		m->reg[MIPS_SP] =
			model_plus(m->reg[MIPS_SP], constant_of(h, 8 * code_signed(h.op, 8)));
		break;
	case I8_SAVE_RESTORE:
		save_or_restore(h, m);
		break;
	case I8_MOV32R:
		m->reg[(h.op & 0x18) | (h.op >> 5 & 7)] = m->reg[register_at(h.op, 0)];
		break;
	case I8_MOVR32:
		m->reg[register_at(h.op, 5)] = m->reg[h.op & 31];
		break;
	default:
		break;
	}
}

static void run_rr(uint32_t op, struct risc_instruction *in, struct model *m)
{
	enum {
		JUMP = 0,
		BREAK = 5,
	};
	/* The comparisons, multiplications and divisions; and the shifts, which set the second. */
	const uint32_t sets_none = 0xff00040e, sets_second = 0x000801d0;
	unsigned function = op & 31;

	if (function == JUMP) {
		in->flow = op & 0x40 ? RISC_CALL : RISC_JUMP;
		in->destination = m->reg[op & 0x20 ? MIPS_RA : register_at(op, 8)];
		in->has_delay_slot = !(op & 0x80);
	} else if (function == BREAK) {
		in->flow = RISC_END;
	} else if (!(sets_none >> function & 1)) {
		m->reg[register_at(op, sets_second >> function & 1 ? 5 : 8)] = MODEL_UNKNOWN;
	}
}

/* Sizes of large frames come from a pool of constants beside the code. */
static void run_move(struct code *code, struct halves h, uint64_t address, struct model *m)
{
	unsigned opcode = h.op >> 11, rx = register_at(h.op, 8), ry = register_at(h.op, 5);
	uint32_t words = constant_of(h, 4 * (uint8_t)h.op);
	struct term on_stack = model_plus(m->reg[MIPS_SP], words);
	struct term based = model_plus(m->reg[rx], constant_of(h, 4 * (int32_t)(h.op & 31)));

	if (opcode == OP_ADDIUSP)
		m->reg[rx] = on_stack;
	else if (opcode == OP_LWSP)
		m->reg[rx] = model_load(m, on_stack);
	else if (opcode == OP_SWSP)
		model_store(m, on_stack, m->reg[rx]);
	else if (opcode == OP_LW)
		m->reg[ry] = model_load(m, based);
	else if (opcode == OP_LWPC)
		m->reg[rx] = model_constant(code_word(code, (uint32_t)(address / 4 * 4 + words)));
	else if (opcode == OP_LI)
		m->reg[rx] = model_constant(constant_of(h, (uint8_t)h.op) & 0xffff);
	else if (opcode == OP_ADDIU8)
		m->reg[rx] = model_plus(m->reg[rx], constant_of(h, code_signed(h.op, 8)));
	else if (opcode == OP_RRI_A)
		m->reg[ry] = model_plus(
			m->reg[rx],
			(uint32_t)(h.extension
					   ? code_signed(h.extension << 11 | (h.extension & 0x7f0) |
								 (h.op & 15),
							 15)
					   : code_signed(h.op, 4)));
	else if (opcode == OP_RRR && h.op & 2)
		model_add(m, register_at(h.op, 2), rx, m->reg[ry], true);
	else if (opcode == OP_RRR)
		risc_add(m, register_at(h.op, 2), rx, ry);
	else if (opcode >= OP_LB && opcode <= OP_LHU)
		m->reg[ry] = MODEL_UNKNOWN;
	else if (opcode < OP_RRI_A)
		m->reg[rx] = MODEL_UNKNOWN;
}

static void run(struct code *code, struct risc_instruction *in, struct model *m)
{
	struct halves h = { code_half(code, in->address), 0 };

	if (h.op >> 11 == OP_EXTEND)
		h = (struct halves){ code_half(code, in->address + 2), h.op };
	in->size = h.extension || h.op >> 11 == OP_JAL ? 4 : 2;
	switch (h.op >> 11) {
	case OP_B:
		branch(in, h, 11);
		break;
	case OP_BEQZ:
	case OP_BNEZ:
		branch(in, h, 8);
		break;
	case OP_JAL:
		in->flow = RISC_CALL;
		in->has_delay_slot = true;
		break;
	case OP_I8:
		run_i8(h, in, m);
		break;
	case OP_RR:
		run_rr(h.op, in, m);
		break;
	default:
		run_move(code, h, in->address, m);
		in->flow = h.op || h.extension ? RISC_NEXT : RISC_END;
	}
}

const struct risc_set mips16_set = { MIPS_REGISTERS, .alignment = 2, .run = run };
