/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Both searches go by bytes that may be parts of other instructions; the walk checks the answer. */
#include "daemon/unwind/arch/x86_frame.h"

#include "daemon/unwind/cfi_row.h"

#define MAX_PROLOGUE 96
#define MAX_FUNCTION (16 << 10)
#define STACK_POINTER 4 /* as instructions number it */

/* The operation of "OP $NUMBER, %rsp", which is 5 for sub and 4 for and; or -1. */
static int operation_on_sp(const uint8_t *op)
{
	return op[0] == 0x48 && (op[1] | 2) == 0x83 && (op[2] & 0xc7) == (0xc0 | STACK_POINTER)
		       ? op[2] >> 3 & 7
		       : -1;
}

/* By alloca(), or to align it. */
static bool moves_sp_freely(struct code *code, const struct fde *fde)
{
	for (uint64_t at = 0; at + 3 <= fde->size; at++) {
		const uint8_t *op = code_bytes(code, fde->start + at, 3);

		if (operation_on_sp(op) == 4 ||
		    ((op[0] | 4) == 0x4c && (op[1] == 0x29 || op[1] == 0x89) &&
		     (op[2] & 0xc7) == (0xc0 | STACK_POINTER)))
			return true;
	}
	return false;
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

static int64_t reserved_bytes(struct code *code, uint64_t start, uint64_t address)
{
	for (uint64_t at = start; at < MIN(address, start + MAX_PROLOGUE); at++) {
		const uint8_t *op = code_bytes(code, at, 4);

		if (operation_on_sp(op) == 5)
			return op[1] == 0x83 ? (int8_t)op[3] : (int32_t)code_word(code, at + 3);
	}
	return 0;
}

void x86_frame_find_rule(struct code *code, uint64_t address, struct rule *rule)
{
	struct fde fde;
	uint64_t next;
	int64_t size;

	if (!fde_find(&code->frames, &code->elf, address - 1, &fde, &next) ||
	    fde.size > MAX_FUNCTION || moves_sp_freely(code, &fde))
		return;
	size = pushed_bytes(&fde, address - 1) + reserved_bytes(code, fde.start, address);
	if (size < 0 || size > INT32_MAX - 15)
		return;
	/* At a call the stack is aligned, for which a push may have served. */
	rule_add(rule, x86_64_arch.fp, x86_64_arch.sp, (int32_t)(size + 15) & ~15, false);
	rule->callee = (int32_t)(fde.start - address);
}
