/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/unwind/arch/x86/frame.h"

#include "daemon/unwind/arch/x86/decode.h"
#include "daemon/unwind/cfi_row.h"

#define MAX_FUNCTION (16 << 10)
#define ADD 0 /* of the operations that take an immediate */
#define SUB 5

/* By the prologue; or -1 if the function also moves its stack pointer freely, as for alloca(). */
static int64_t reserved_bytes(struct code *code, const struct fde *fde)
{
	struct x86_instruction op;
	bool has_called = false;
	int64_t size = 0;

	for (uint64_t at = fde->start; at - fde->start < fde->size; at += op.length) {
		if (!x86_decode(code, at, &op))
			op.length = MAX(op.length, 1);
		has_called |= op.opcode == 0xe8 || op.opcode == 0xff;
		if (op.rm != X86_SP || !op.is_whole_word || op.opcode >= X86_ESCAPED ||
		    (op.opcode == 0x89 && op.reg == X86_FP))
			continue;
		if ((op.opcode | 2) != 0x83 || (op.reg != ADD && op.reg != SUB))
			return -1;
		if (!size && !has_called)
			size = op.reg == SUB ? op.immediate : -(int64_t)op.immediate;
	}
	return MAX(size, 0);
}

/* The call frame information has the registers that were pushed after the frame pointer. */
static int64_t pushed_bytes(const struct fde *fde, uint64_t address)
{
	struct cfi_machine m;
	int64_t lowest = -16;

	cfi_start(&m, fde);
	cfi_run_to(&m, address);
	for (const struct cfi_column *c = m.row.columns; c < m.row.columns + CFI_COLUMNS; c++)
		lowest = c->kind == CFI_FROM_CFA ? MIN(lowest, c->offset) : lowest;
	return -16 - MAX(lowest, INT16_MIN);
}

void x86_frame_find_rule(struct code *code, uint64_t address, struct rule *rule)
{
	struct fde fde;
	uint64_t next;
	int64_t size;

	if (!fde_find(&code->frames, &code->elf, address - 1, &fde, &next) ||
	    fde.size > MAX_FUNCTION || (size = reserved_bytes(code, &fde)) < 0)
		return;
	size += pushed_bytes(&fde, address - 1);
	if (size > INT32_MAX - 15)
		return;
	/* At a call the stack is aligned, for which a push may have served. */
	rule_add(rule, x86_64_arch.fp, x86_64_arch.sp, (int32_t)(size + 15) & ~15, false);
	rule->callee = (int32_t)(fde.start - address);
}
