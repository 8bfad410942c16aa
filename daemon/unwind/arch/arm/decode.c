/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/unwind/arch/arm/decode.h"

#define BIT(op, n) ((op) >> (n)&1)
#define CLEAR(op, n) (BIT(op, n) ^ 1)
#define FIELD(op, low, bits) ((op) >> (low) & ((1U << (bits)) - 1))

static uint32_t rotate_right(uint32_t value, unsigned bits)
{
	return value >> bits | value << (-bits & 31);
}

static void branch(struct instruction *in, enum flow flow, int32_t distance)
{
	in->flow = flow;
	in->target = in->address + (in->thumb ? 4 : 8) + (uint32_t)distance;
}

static void jump(struct instruction *in, struct model *m, unsigned through)
{
	m->reg[ARM_PC] = m->reg[through];
	in->flow = through == ARM_IP ? FLOW_TAIL_CALL : FLOW_JUMP;
}

/* From the bits P, U, W and L, which most encodings have in the same places. */
static unsigned mode_of(uint32_t op)
{
	return BIT(op, 24) * MOVE_BEFORE | CLEAR(op, 23) * MOVE_DOWN |
	       BIT(op, 21) * MOVE_WRITE_BACK | BIT(op, 20) * MOVE_LOAD;
}

static void move_many(struct instruction *in, struct model *m, unsigned base, uint32_t mask,
		      unsigned mode)
{
	arm_move_many(m, base, mask, mode);
	if ((mode & MOVE_LOAD) && BIT(mask, ARM_PC))
		in->flow = FLOW_JUMP;
}

static void move_word(struct code *code, struct instruction *in, struct model *m, unsigned reg,
		      unsigned base, uint32_t distance, unsigned mode)
{
	uint32_t pool = (in->address + (in->thumb ? 4 : 8)) & ~3U;

	/* A large frame's size comes from the constants beside the code. */
	if (base == ARM_PC && (mode & MOVE_LOAD))
		m->reg[reg] = model_constant(
			code_word(code, mode & MOVE_DOWN ? pool - distance : pool + distance));
	else
		arm_move(m, reg, SLOT_NONE, base, distance, mode);
	if (reg == ARM_PC && (mode & MOVE_LOAD))
		in->flow = base == ARM_IP || base == ARM_PC ? FLOW_TAIL_CALL : FLOW_JUMP;
}

/* Floating-point registers are pushed and popped alike in ARM and Thumb. */
static void move_floats(struct model *m, uint32_t op)
{
	if ((op & 0x0e2f0e00) == 0x0c2d0a00)
		model_add(m, ARM_SP, ARM_SP, model_constant(4 * (op & 0xff)), !BIT(op, 23));
}

static void compute_arm(struct instruction *in, struct model *m, uint32_t op)
{
	unsigned kind = FIELD(op, 21, 4), to = FIELD(op, 12, 4);
	struct term amount = BIT(op, 25)
				     ? model_constant(rotate_right(op & 0xff, 2 * FIELD(op, 8, 4)))
			     : FIELD(op, 4, 8) ? MODEL_UNKNOWN
					       : m->reg[op & 15];

	if (kind == 2 || kind == 4)
		model_add(m, to, FIELD(op, 16, 4), amount, kind == 2);
	else if (kind == 13)
		m->reg[to] = amount;
	else if (kind >> 2 != 2)
		m->reg[to] = MODEL_UNKNOWN;
	/* The kernel's helpers are called at a constant address, in place of a return. */
	if (to == ARM_PC && kind >> 2 != 2)
		in->flow = BIT(op, 25) ? FLOW_TAIL_CALL : FLOW_JUMP;
}

static void run_arm(struct code *code, struct instruction *in, struct model *m, uint32_t op)
{
	unsigned base = FIELD(op, 16, 4), reg = FIELD(op, 12, 4);

	in->condition = op >> 28 < DECODE_ALWAYS ? op >> 28 : DECODE_ALWAYS;
	if (op >> 28 == 15)
		in->flow = op >> 25 == 0x7d ? FLOW_CALL : FLOW_NEXT;
	else if (FIELD(op, 24, 4) == 11 || FIELD(op, 4, 24) == 0x12fff3)
		in->flow = FLOW_CALL;
	else if (FIELD(op, 24, 4) == 10)
		branch(in, FLOW_BRANCH, 4 * code_signed(op, 24));
	else if (FIELD(op, 4, 24) == 0x12fff1)
		jump(in, m, op & 15);
	else if (FIELD(op, 25, 3) == 4)
		move_many(in, m, base, op & 0xffff, mode_of(op));
	else if ((op & 0x0e400000) == 0x04000000)
		move_word(code, in, m, reg, base, op & 0xfff, mode_of(op));
	else if ((op & 0x0e5010d0) == 0x004000d0)
		arm_move(m, reg, reg + 1, base, FIELD(op, 8, 4) << 4 | (op & 15),
			 mode_of(op) | CLEAR(op, 5) * MOVE_LOAD);
	else if ((op & 0x0e10f010) == 0x0610f000 || (op & 0x0ff000f0) == 0x07f000f0 || !op)
		in->flow = FLOW_END;
	else if ((op & 0x0fffffff) == 0x01a0e00f)
		in->flow = FLOW_CALL, in->size = 8; /* before ARMv5, a call took two instructions */
	else if (FIELD(op, 26, 2) == 0 && (op & 0x02000090) != 0x90)
		compute_arm(in, m, op);
	else
		move_floats(m, op);
}

static uint32_t thumb_constant(uint32_t bits)
{
	static const uint32_t spreads[] = { 1, 0x00010001, 0x01000100, 0x01010101 };

	return bits < 0x400 ? (bits & 0xff) * spreads[bits >> 8]
			    : rotate_right(0x80 | (bits & 0x7f), bits >> 7);
}

static void branch_wide(struct instruction *in, uint32_t op)
{
	uint32_t sign = BIT(op, 26), first = BIT(op, 13), second = BIT(op, 11);

	if (BIT(op, 14))
		in->flow = FLOW_CALL;
	else if (BIT(op, 12))
		branch(in, FLOW_BRANCH,
		       2 * code_signed(sign << 23 | (uint32_t)(first == sign) << 22 |
					       (uint32_t)(second == sign) << 21 |
					       FIELD(op, 16, 10) << 11 | (op & 0x7ff),
				       24));
	else if (FIELD(op, 23, 3) != 7)
		branch(in, FLOW_MAY_BRANCH,
		       2 * code_signed(sign << 19 | second << 18 | first << 17 |
					       FIELD(op, 16, 6) << 11 | (op & 0x7ff),
				       20));
}

static void compute_wide(struct model *m, uint32_t op)
{
	uint32_t bits = BIT(op, 26) << 11 | FIELD(op, 12, 3) << 8 | (op & 0xff);
	unsigned kind = FIELD(op, 21, 4), from = FIELD(op, 16, 4), to = FIELD(op, 8, 4);
	struct term amount = op >> 28 == 15 ? model_constant(thumb_constant(bits))
			     : op & 0x70f0  ? MODEL_UNKNOWN
					    : m->reg[op & 15];

	if (to == ARM_PC)
		return;
	if (op >> 28 == 15 && BIT(op, 25)) {
		if (kind == 0 || kind == 5)
			model_add(m, to, from, model_constant(bits), kind == 5);
		else
			m->reg[to] = MODEL_UNKNOWN;
	} else if (kind == 8 || kind == 13) {
		model_add(m, to, from, amount, kind == 13);
	} else {
		m->reg[to] = kind == 2 && from == ARM_PC ? amount : MODEL_UNKNOWN;
	}
}

/* op has the first halfword in its top bits. */
static void run_wide_thumb(struct code *code, struct instruction *in, struct model *m, uint32_t op)
{
	unsigned base = FIELD(op, 16, 4), reg = FIELD(op, 12, 4), load = BIT(op, 20) * MOVE_LOAD;

	if ((op & 0xf8008000) == 0xf0008000)
		branch_wide(in, op);
	else if ((op & 0xfe400000) == 0xe8000000)
		move_many(in, m, base, op & 0xffff, mode_of(op));
	else if ((op & 0xfe400000) == 0xe8400000 && (op & 0x01200000))
		arm_move(m, reg, FIELD(op, 8, 4), base, 4 * (op & 0xff), mode_of(op));
	else if ((op & 0xfff0ffe0) == 0xe8d0f000 || (op & 0xfff0f800) == 0xf850f000)
		in->flow = FLOW_END;
	else if (op >> 21 == 0x7c6 || op >> 16 == 0xf85f)
		move_word(code, in, m, reg, base, op & 0xfff,
			  load | MOVE_BEFORE | CLEAR(op, 23) * MOVE_DOWN);
	else if (op >> 21 == 0x7c2 && BIT(op, 11))
		move_word(code, in, m, reg, base, op & 0xff,
			  load | BIT(op, 10) * MOVE_BEFORE | CLEAR(op, 9) * MOVE_DOWN |
				  BIT(op, 8) * MOVE_WRITE_BACK);
	else if (op >> 27 == 0x1e || op >> 25 == 0x75)
		compute_wide(m, op);
	else
		move_floats(m, op);
}

/* Additions, moves and jumps that can name any register. */
static void run_thumb_high(struct instruction *in, struct model *m, uint32_t op)
{
	unsigned kind = FIELD(op, 8, 2), to = BIT(op, 7) << 3 | (op & 7), from = FIELD(op, 3, 4);

	if (kind == 3 && BIT(op, 7))
		in->flow = FLOW_CALL;
	else if (kind == 3 && from == ARM_PC)
		in->flow = FLOW_TAIL_CALL; /* into the ARM code of a stub */
	else if (kind == 3 || (kind == 2 && to == ARM_PC))
		jump(in, m, from);
	else if (kind == 0 && to == ARM_PC)
		in->flow = FLOW_END;
	else if (kind == 2)
		m->reg[to] = m->reg[from];
	else if (kind == 0 && m->reg[to].base == MODEL_CONSTANT)
		model_add(m, to, from, m->reg[to], false);
	else if (kind == 0)
		model_add(m, to, to, m->reg[from], false);
}

static void run_thumb(struct code *code, struct instruction *in, struct model *m, uint32_t op)
{
	unsigned low = op & 7, middle = FIELD(op, 3, 3), high = FIELD(op, 8, 3);
	struct term byte = model_constant(op & 0xff);

	if (!op || op >> 8 == 0xde)
		in->flow = FLOW_END;
	else if (op >> 11 == 0 && m->reg[middle].base == MODEL_CONSTANT)
		m->reg[low] = model_constant(m->reg[middle].offset << FIELD(op, 6, 5));
	else if (op >> 6 == 0)
		m->reg[low] = m->reg[middle];
	else if (op >> 11 == 3)
		model_add(m, low, middle,
			  BIT(op, 10) ? model_constant(FIELD(op, 6, 3)) : m->reg[FIELD(op, 6, 3)],
			  BIT(op, 9));
	else if (op >> 11 == 4)
		m->reg[high] = byte;
	else if (op >> 12 == 3)
		model_add(m, high, high, byte, BIT(op, 11));
	else if (op >> 10 == 0x11)
		run_thumb_high(in, m, op);
	else if (op >> 11 == 9 || op >> 12 == 9)
		move_word(code, in, m, high, op >> 12 == 9 ? ARM_SP : ARM_PC, 4 * (op & 0xff),
			  MOVE_BEFORE | BIT(op, 11) * MOVE_LOAD);
	else if (op >> 11 == 0x15)
		model_add(m, high, ARM_SP, model_constant(4 * (op & 0xff)), false);
	else if (op >> 8 == 0xb0)
		model_add(m, ARM_SP, ARM_SP, model_constant(4 * (op & 0x7f)), BIT(op, 7));
	else if ((op & 0xf600) == 0xb400)
		move_many(in, m, ARM_SP, (op & 0xff) | BIT(op, 8) << (ARM_LR + BIT(op, 11)),
			  BIT(op, 11) ? MOVE_POP : MOVE_PUSH);
	else if ((op & 0xf500) == 0xb100)
		branch(in, FLOW_MAY_BRANCH, (int32_t)(BIT(op, 9) << 6 | FIELD(op, 3, 5) << 1));
	else if (op >> 8 == 0xbf && (op & 15))
		in->flow = FLOW_IF_THEN, in->target = op & 0xff;
	else if (op >> 12 == 0xd && op >> 8 != 0xdf)
		branch(in, FLOW_MAY_BRANCH, 2 * code_signed(op, 8));
	else if (op >> 11 == 0x1c)
		branch(in, FLOW_BRANCH, 2 * code_signed(op, 11));
}

void decode_run(struct code *code, struct instruction *in, struct model *m)
{
	uint32_t first = in->thumb ? code_half(code, in->address) : 0;

	in->size = in->thumb && first < 0xe800 ? 2 : 4;
	in->condition = DECODE_ALWAYS;
	in->flow = FLOW_NEXT;
	m->reg[ARM_PC] = MODEL_UNKNOWN;
	if (!in->thumb)
		run_arm(code, in, m, code_word(code, in->address));
	else if (in->size == 2)
		run_thumb(code, in, m, first);
	else
		run_wide_thumb(code, in, m, first << 16 | code_half(code, in->address + 2));
}
