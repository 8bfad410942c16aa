/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/unwind/cfi.h"

#include <elf.h>

#define MAX_OPERANDS 8

/* DWARF's DW_OP_ numbers, as far as compilers and C libraries use them here. */
enum {
	OP_DEREF = 0x06,
	OP_CONST1U = 0x08, /* then signed, and both in 2, 4 and 8 bytes */
	OP_CONST8S = 0x0f,
	OP_CONSTU,
	OP_CONSTS,
	OP_AND = 0x1a,
	OP_MINUS = 0x1c,
	OP_PLUS = 0x22,
	OP_PLUS_UCONST,
	OP_SHL,
	OP_GE = 0x2a,
	OP_LIT0 = 0x30,
	OP_LIT31 = 0x4f,
	OP_BREG0 = 0x70,
	OP_BREG31 = 0x8f,
	OP_BREGX = 0x92,
};

/* base + offset, which is a constant if the base is SLOT_NONE; or the word there, plus "more". */
struct operand {
	int64_t offset, more;
	unsigned base;
	bool load;
};

/* What an expression may refer to. */
struct scope {
	const struct arch *arch;
	bool big_endian;
	uint64_t address;
	bool uses_address;
	int64_t frame_offset; /* the CFA is SLOT_FRAME plus this */
};

static const struct operand unknown = { .base = SLOT_NONE };

/* False if it is not one of those that only push. */
static bool push(struct scope *c, unsigned op, struct cursor *in, struct operand *out)
{
	*out = unknown;
	if (op >= OP_LIT0 && op <= OP_LIT31) {
		out->offset = op - OP_LIT0;
	} else if (op == OP_BREGX || (op >= OP_BREG0 && op <= OP_BREG31)) {
		uint64_t number = op == OP_BREGX ? cursor_varint(in) : op - OP_BREG0;

		out->offset = cursor_signed_varint(in);
		/* The pc comes next.  A PLT's rule looks at its low bits, which loading leaves. */
		c->uses_address |= number == c->arch->registers;
		if (number == c->arch->registers)
			out->offset = (int64_t)((uint64_t)out->offset + c->address);
		else if (number < c->arch->registers)
			out->base = (unsigned)number;
		else
			cursor_fail(in);
	} else if (op >= OP_CONST1U && op <= OP_CONST8S) {
		unsigned size = 1U << (op - OP_CONST1U) / 2, unused = op % 2 ? 64 - 8 * size : 0;

		out->offset = (int64_t)(cursor_uint(in, size, c->big_endian) << unused) >> unused;
	} else if (op == OP_CONSTU || op == OP_CONSTS) {
		out->offset =
			op == OP_CONSTU ? (int64_t)cursor_varint(in) : cursor_signed_varint(in);
	} else {
		return false;
	}
	return true;
}

static void add(struct operand *to, uint64_t amount)
{
	int64_t *sum = to->load ? &to->more : &to->offset;

	*sum = (int64_t)((uint64_t)*sum + amount);
}

static bool combine(unsigned op, struct operand *left, struct operand right)
{
	if (right.base != SLOT_NONE)
		return false;
	if (op == OP_PLUS || op == OP_MINUS)
		add(left, op == OP_PLUS ? (uint64_t)right.offset : -(uint64_t)right.offset);
	else if (left->base == SLOT_NONE && op == OP_AND)
		left->offset &= right.offset;
	else if (left->base == SLOT_NONE && op == OP_GE)
		left->offset = left->offset >= right.offset;
	else if (left->base == SLOT_NONE && op == OP_SHL)
		left->offset = (int64_t)((uint64_t)left->offset << (right.offset & 63));
	else
		return false;
	return true;
}

static bool dereference(struct operand *operand)
{
	bool possible = !operand->load && operand->base != SLOT_NONE;

	operand->load = true;
	return possible;
}

/* Reduces an expression to one operand.  It starts with the CFA on its stack. */
static struct operand evaluate(struct scope *c, struct cursor in)
{
	struct operand stack[MAX_OPERANDS] = { { .base = SLOT_FRAME, .offset = c->frame_offset } };
	size_t depth = 1;
	bool ok = true;

	while (ok && in.left) {
		unsigned op = cursor_byte(&in);

		if (depth < MAX_OPERANDS && push(c, op, &in, &stack[depth]))
			depth++;
		else if (op == OP_PLUS_UCONST)
			add(&stack[depth - 1], cursor_varint(&in));
		else if (op == OP_DEREF)
			ok = dereference(&stack[depth - 1]);
		else if ((ok = depth >= 2 && combine(op, &stack[depth - 2], stack[depth - 1])))
			depth--;
	}
	return ok && !in.bad ? stack[depth - 1] : unknown;
}

/* With a base of SLOT_NONE if it is beyond us. */
static struct operand read_column(struct scope *c, const struct cfi_column *column)
{
	struct operand out = unknown;

	if (column->kind == CFI_EXPRESSION) {
		out = evaluate(c, column->expression);
	} else if (column->kind == CFI_FROM_CFA) {
		out = (struct operand){ .base = SLOT_FRAME, .offset = c->frame_offset };
		add(&out, (uint64_t)column->offset);
	} else if (column->kind == CFI_FROM_REGISTER && column->base < c->arch->registers) {
		out = (struct operand){ .base = (unsigned)column->base, .offset = column->offset };
	}
	if ((column->load && !dereference(&out)) || out.offset != (int32_t)out.offset ||
	    out.more != (int32_t)out.more)
		return unknown;
	return out;
}

static void add_step(struct rule *rule, unsigned target, struct operand from)
{
	rule_add(rule, target, from.more && target != SLOT_FRAME ? SLOT_NONE : from.base,
		 (int32_t)from.offset, from.load);
}

/* A function may save the frame pointer like any other register, and on x86 that looks alike. */
static bool is_framed(const struct arch *arch, struct operand cfa, struct operand fp,
		      struct operand pc)
{
	if (fp.load && fp.base == arch->fp)
		return true;
	return fp.load && pc.load && fp.base == pc.base &&
	       pc.offset == fp.offset + arch->word_size &&
	       (arch->machine == EM_AARCH64 || cfa.base == arch->fp);
}

static void translate(struct scope *c, const struct fde *fde, const struct cfi_row *row,
		      struct rule *rule)
{
	const struct cfi_column *returns = &row->columns[cfi_column_index(fde, fde->return_column)];
	struct operand cfa = read_column(c, &row->cfa), pc, fp = unknown;
	const struct arch *arch = c->arch;

	if (cfa.base == SLOT_NONE || cfa.base == SLOT_FRAME)
		return;
	if (returns->kind == CFI_UNDEFINED) {
		rule->flags |= RULE_OUTERMOST;
		return;
	}
	c->frame_offset = cfa.more;
	pc = read_column(c, returns);
	if (returns->kind == CFI_SAME && fde->return_column < arch->registers)
		pc.base = (unsigned)fde->return_column;
	else if (returns->kind == CFI_SAME && arch->link)
		pc.base = arch->link;
	add_step(rule, SLOT_FRAME, cfa);
	add_step(rule, SLOT_PC, pc);
	for (unsigned slot = 0; slot < MIN(arch->registers, CFI_COLUMNS); slot++) {
		const struct cfi_column *column = &row->columns[slot];

		if (column->kind > CFI_UNDEFINED && slot != fde->return_column)
			add_step(rule, slot, read_column(c, column));
		else if (slot == arch->sp)
			rule_add(rule, slot, SLOT_FRAME, (int32_t)c->frame_offset, false);
		if (slot == arch->fp)
			fp = read_column(c, column);
	}
	rule->flags |=
		fde->is_signal_frame ? RULE_SIGNAL : is_framed(arch, cfa, fp, pc) * RULE_FRAMED;
}

bool cfi_make_rule(const struct cfi_machine *m, const struct arch *arch, uint64_t address,
		   struct rule *rule)
{
	struct scope c = { .arch = arch, .big_endian = m->fde->big_endian, .address = address };

	translate(&c, m->fde, &m->row, rule);
	return c.uses_address;
}
