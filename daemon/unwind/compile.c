/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/unwind/compile.h"

#include "daemon/unwind/cfi.h"

/* A table that is filled row by row starts afresh at this size, which keeps inserting cheap. */
#define MAX_PIECEMEAL_BYTES (64 << 10)

/* These two move *at past what they have compiled. */
static bool compile_fde(struct code *code, const struct arch *arch, const struct fde *fde,
			uint64_t *at, uint64_t to)
{
	struct cfi_machine m;

	cfi_start(&m, fde);
	while (*at < to && *at - fde->start < fde->size) {
		struct rule rule = { 0 };
		/* Where a description is beyond us, the code is too strange for any guess. */
		bool uses_pc = cfi_run_to(&m, *at) && cfi_make_rule(&m, arch, *at, &rule);
		uint64_t end = uses_pc ? *at + 1 : m.end;

		if (ARCH_HAS_X86 && arch->correct_row)
			arch->correct_row(arch, &rule);
		if (!table_add(&code->table, *at, uses_pc ? *at : m.start, end, &rule))
			return false;
		*at = end;
	}
	return true;
}

static bool compile_gap(struct code *code, const struct arch *arch, uint64_t *at, uint64_t end)
{
	struct rule rule = { 0 };
	uint64_t start = *at;
	bool found = arch->read_own_table && arch->read_own_table(code, start, &end, &rule);

	*at = MAX(end, start + 1);
	return table_add(&code->table, start, start, *at, found ? &rule : NULL);
}

bool compile_range(struct code *code, const struct arch *arch, uint64_t from, uint64_t to)
{
	bool ok = true;

	while (ok && from < to) {
		uint64_t next;
		struct fde fde;

		ok = fde_find(&code->frames, &code->elf, from, &fde, &next)
			     ? compile_fde(code, arch, &fde, &from, to)
			     : compile_gap(code, arch, &from, next);
	}
	return ok;
}

bool compile_find_rule(struct code *code, const struct arch *arch, uint64_t address, bool exact,
		       struct rule *rule)
{
	const struct rule *found;
	uint32_t number;

	/* A call that does not return may be the last instruction of its function. */
	address -= !exact;
	if (table_find(&code->table, address) == TABLE_NOT_COMPILED) {
		if (table_bytes(&code->table) > MAX_PIECEMEAL_BYTES)
			table_clear(&code->table);
		compile_range(code, arch, address, address + 1);
	}
	number = table_find(&code->table, address);
	if (number < TABLE_FIRST_RULE)
		return number == TABLE_NOT_COMPILED; /* for want of memory */
	found = table_rule(&code->table, number);
	rule->flags |= found->flags;
	rule->count = found->count;
	memcpy(rule->steps, found->steps, found->count * sizeof(*found->steps));
	return true;
}
