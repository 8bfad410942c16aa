/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/unwind/arch.h"

#include <elf.h>

/* The first is this machine's own.  A board runs nothing else, and its flash is small. */
static const struct arch *const arches[] = {
#if defined(__arm__)
	&arm_arch, &aarch64_arch, /* whose kernel may be the one that runs us */
#elif defined(__mips__) && !defined(__mips64)
	&mips_arch,
#elif defined(__powerpc__) && !defined(__powerpc64__)
	&powerpc_arch,
#elif defined(__riscv) && __riscv_xlen == 64
	&riscv_arch,
#else
#if defined(__x86_64__)
	&x86_64_arch,
#elif defined(__i386__)
	&i386_arch,
#elif defined(__aarch64__)
	&aarch64_arch,
#else
	NULL,
#endif
	&x86_64_arch, &i386_arch, &aarch64_arch, &arm_arch, &mips_arch, &powerpc_arch, &riscv_arch,
#endif
};

const struct arch *arch_find(unsigned machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(arches); i++)
		if (arches[i] && arches[i]->machine == machine)
			return arches[i];
	return NULL;
}

const struct arch *arch_native(void)
{
	return arches[0];
}

static void take(struct registers *out, const struct arch *arch, const struct layout *layout,
		 const uint64_t *words)
{
	out->arch = arch;
	out->known = 0;
	for (unsigned i = 0; i < layout->count; i++) {
		unsigned slot = i == layout->pc ? SLOT_PC : layout->slots ? layout->slots[i] : i;

		if (slot == SLOT_NONE)
			continue;
		out->value[slot] = arch->word_size == 4 ? (uint32_t)words[i] : words[i];
		out->known |= UINT64_C(1) << slot;
	}
}

bool arch_take_saved(struct registers *out, const struct arch *kernel, const uint64_t *words,
		     size_t count)
{
	if (!kernel || count < MAX(kernel->saved.count, kernel->narrow_saved.count))
		return false;
	if (kernel->narrow && kernel->is_narrow(words))
		take(out, kernel->narrow, &kernel->narrow_saved, words);
	else
		take(out, kernel, &kernel->saved, words);
	return true;
}

void arch_take_perf(struct registers *out, const struct arch *kernel, const uint64_t *words,
		    bool narrow)
{
	if (narrow && kernel->narrow)
		take(out, kernel->narrow, &kernel->narrow_perf, words);
	else
		take(out, kernel, &kernel->perf, words);
}

void arch_follow_frame_pointer(const struct arch *arch, struct rule *rule)
{
	rule->flags |= RULE_FRAMED | RULE_GUESSED;
	/* On AArch64 the record may be anywhere in the frame. */
	if (arch->machine == EM_AARCH64)
		rule->flags |= RULE_LOOSE_SP;
	rule_add(rule, arch->fp, arch->fp, 0, true);
	rule_add(rule, SLOT_PC, arch->fp, arch->word_size, true);
	rule_add(rule, arch->sp, arch->fp, 2 * arch->word_size, false);
}
