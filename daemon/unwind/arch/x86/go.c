/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/unwind/arch/x86/go.h"

/*
 * The scheduler's stack starts anew at these.  The frame pointer may still lead to the goroutine
 * that called them, which by now can be running elsewhere.
 */
static bool is_outermost(const struct code *code, const struct go_function *f)
{
	char name[24];

	if (!f->flags)
		return false;
	gopclntab_name(&code->go, &code->elf, f, name, sizeof(name));
	if (f->flags & GO_TOP_FRAME)
		return strcmp(name, "runtime.sigtramp") != 0;
	return strcmp(name, "runtime.mcall") == 0 || strcmp(name, "runtime.morestack") == 0;
}

/* Up to Go 1.20 a function makes room for its frame, and only then saves the frame pointer. */
static bool is_about_to_save_fp(struct code *code, uint64_t address)
{
	const uint8_t *op = code_bytes(code, address, 4);

	return op[0] == 0x48 && op[1] == 0x89 && (op[2] & 0x3f) == 0x2c && op[3] == 0x24;
}

bool go_find_rule(struct code *code, uint64_t address, bool exact, struct rule *rule)
{
	const struct arch *arch = &x86_64_arch;
	struct go_function f;
	int32_t size;

	if (!code->go.section.size || (!code->go.count && !gopclntab_open(&code->go, &code->elf)) ||
	    !gopclntab_find(&code->go, &code->elf, address - !exact, &f))
		return false;
	size = gopclntab_value(&code->go, &code->elf, &f, f.frame_sizes, address - !exact);
	if (is_outermost(code, &f)) {
		/* A new goroutine is made to look as if called from goexit's first instruction. */
		rule->flags |= RULE_OUTERMOST | (address == f.start + 1 ? RULE_RETURNS_HERE : 0);
	} else if (f.flags & GO_WRITES_SP) {
		if (!exact)
			arch_follow_frame_pointer(arch, rule);
	} else if (size >= 0 && size < INT32_MAX - 8) {
		rule_add(rule, SLOT_PC, arch->sp, size, true);
		rule_add(rule, arch->sp, arch->sp, size + 8, false);
		if (size && !(exact && is_about_to_save_fp(code, address)))
			rule_add(rule, arch->fp, arch->sp, size - 8, true);
		rule->flags |= size && !exact ? RULE_FRAMED : 0;
	}
	return true;
}
