/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/unwind/cfi_row.h"

/* DWARF's DW_CFA_ numbers.  The last three have an operand in their low six bits. */
enum {
	NOP,
	SET_LOC,
	ADVANCE_LOC1,
	ADVANCE_LOC2,
	ADVANCE_LOC4,
	OFFSET_EXTENDED,
	RESTORE_EXTENDED,
	UNDEFINED,
	SAME_VALUE,
	REGISTER,
	REMEMBER_STATE,
	RESTORE_STATE,
	DEF_CFA,
	DEF_CFA_REGISTER,
	DEF_CFA_OFFSET,
	DEF_CFA_EXPRESSION,
	EXPRESSION,
	OFFSET_EXTENDED_SF,
	DEF_CFA_SF,
	DEF_CFA_OFFSET_SF,
	VAL_OFFSET,
	VAL_OFFSET_SF,
	VAL_EXPRESSION,
	NEGATE_RA_STATE = 0x2d, /* AArch64's signed return addresses, which we mask anyway */
	ARGS_SIZE,
	ADVANCE_LOC = 0x40,
	OFFSET = 0x80,
	RESTORE = 0xc0,
};

static int64_t take_factored(struct cfi_machine *m, bool is_signed)
{
	uint64_t number =
		is_signed ? (uint64_t)cursor_signed_varint(&m->in) : cursor_varint(&m->in);

	return (int64_t)(number * (uint64_t)m->fde->data_alignment);
}

/* For the instructions whose first operand is a register. */
static void set_column(struct cfi_machine *m, unsigned code, uint64_t number)
{
	struct cfi_column column = { .load = code != VAL_OFFSET && code != VAL_OFFSET_SF &&
					     code != VAL_EXPRESSION && code != REGISTER };
	size_t index = cfi_column_index(m->fde, number);

	if (code == RESTORE_EXTENDED) {
		column = m->initial.columns[index];
	} else if (code == UNDEFINED || code == SAME_VALUE) {
		column.kind = code == UNDEFINED ? CFI_UNDEFINED : CFI_SAME;
	} else if (code == REGISTER) {
		column.kind = CFI_FROM_REGISTER;
		column.base = cursor_varint(&m->in);
	} else if (code == EXPRESSION || code == VAL_EXPRESSION) {
		column.kind = CFI_EXPRESSION;
		column.expression = cursor_blob(&m->in);
	} else {
		column.kind = CFI_FROM_CFA;
		column.offset =
			take_factored(m, code == OFFSET_EXTENDED_SF || code == VAL_OFFSET_SF);
	}
	m->row.columns[index] = column;
}

static void set_cfa(struct cfi_machine *m, unsigned code)
{
	struct cfi_column *cfa = &m->row.cfa;

	if (code == DEF_CFA || code == DEF_CFA_SF || code == DEF_CFA_REGISTER) {
		cfa->kind = CFI_FROM_REGISTER;
		cfa->base = cursor_varint(&m->in);
	}
	if (code == DEF_CFA || code == DEF_CFA_OFFSET)
		cfa->offset = (int64_t)cursor_varint(&m->in);
	if (code == DEF_CFA_SF || code == DEF_CFA_OFFSET_SF)
		cfa->offset = take_factored(m, true);
	if (code == DEF_CFA_EXPRESSION) {
		cfa->kind = CFI_EXPRESSION;
		cfa->expression = cursor_blob(&m->in);
	}
}

static bool step(struct cfi_machine *m)
{
	unsigned code = cursor_byte(&m->in), low = code % ADVANCE_LOC;

	switch (code < ADVANCE_LOC ? code : code - low) {
	case ADVANCE_LOC:
		m->location += low * m->fde->code_alignment;
		return true;
	case ADVANCE_LOC1 ... ADVANCE_LOC4:
		m->location +=
			cursor_uint(&m->in, 1U << (code - ADVANCE_LOC1), m->fde->big_endian) *
			m->fde->code_alignment;
		return true;
	case OFFSET:
	case RESTORE:
		set_column(m, code < RESTORE ? OFFSET_EXTENDED : RESTORE_EXTENDED, low);
		return true;
	case OFFSET_EXTENDED ... REGISTER:
	case EXPRESSION ... OFFSET_EXTENDED_SF:
	case VAL_OFFSET ... VAL_EXPRESSION:
		set_column(m, code, cursor_varint(&m->in));
		return true;
	case DEF_CFA ... DEF_CFA_EXPRESSION:
	case DEF_CFA_SF ... DEF_CFA_OFFSET_SF:
		set_cfa(m, code);
		return true;
	case REMEMBER_STATE:
		if (m->depth == CFI_MAX_REMEMBERED)
			return false;
		m->remembered[m->depth++] = m->row;
		return true;
	case RESTORE_STATE:
		if (!m->depth)
			return false;
		m->row = m->remembered[--m->depth];
		return true;
	case ARGS_SIZE:
		cursor_varint(&m->in);
		return true;
	default:
		return code == NOP || code == NEGATE_RA_STATE;
	}
}

/* Up to the instruction that moves past the address.  Where each row starts goes to m->start. */
static void run(struct cfi_machine *m, uint64_t address)
{
	while (m->location <= address) {
		m->start = m->location;
		if (!m->in.left)
			return;
		if (!step(m))
			cursor_fail(&m->in);
	}
}

void cfi_start(struct cfi_machine *m, const struct fde *fde)
{
	m->fde = fde;
	m->location = fde->start;
	m->depth = 0;
	m->initial = m->row = (struct cfi_row){ 0 };
	m->in = fde->initial;
	run(m, fde->start);
	m->initial = m->row;
	if (!m->in.bad)
		m->in = fde->instructions;
}

bool cfi_run_to(struct cfi_machine *m, uint64_t address)
{
	run(m, address);
	m->end = m->fde->start + m->fde->size;
	if (m->location > address && !m->in.bad)
		m->end = MIN(m->end, m->location);
	return !m->in.bad;
}
