/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/import/stacks.h"

#include <elf.h>
#include <fnmatch.h>

#include "daemon/sampler/perf/callers.h"

const struct arch *recorded_stack_arch(const char *machine)
{
	static const struct {
		const char *pattern;
		unsigned machine;
	} names[] = {
		{ "x86_64", EM_X86_64 }, { "i?86", EM_386 },  { "aarch64*", EM_AARCH64 },
		{ "armv*", EM_ARM },	 { "mips", EM_MIPS }, { "ppc", EM_PPC },
		{ "riscv64", EM_RISCV },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (fnmatch(names[i].pattern, machine, 0) == 0)
			return arch_find(names[i].machine);
	return NULL;
}

/* Returns the address at which user code was left, or 0. */
static uint64_t read_chain(struct recorded_stack *stack, struct fields words)
{
	struct perf_callers reader = { .max_chain = PERF_MAX_STACK_DEPTH };
	size_t count = 0;

	stack->chain[count++] = words.in.left / 8;
	while (words.in.left)
		stack->chain[count++] = fields_u64(&words);
	stack->callers = *perf_callers_read(&reader, 0, stack->chain, count);
	return reader.user_address;
}

/* perf asks the kernel for more registers than the unwinder does.  False if it has too few. */
static bool read_registers(struct recorded_stack *stack, const struct decoded_sample *sample)
{
	uint64_t recorded = sample->event->attr.sample_regs_user, words[64];
	const struct arch *arch = stack->arch;
	struct fields values = sample->registers;
	size_t count = 0;

	if (!arch || !values.in.left || (arch->perf_mask & ~recorded))
		return false;
	for (unsigned bit = 0; bit < 64; bit++) {
		uint64_t value = recorded >> bit & 1 ? fields_u64(&values) : 0;

		if (arch->perf_mask >> bit & 1)
			words[count++] = value;
	}
	arch_take_perf(&stack->registers, arch, words, sample->abi == PERF_SAMPLE_REGS_ABI_32);
	stack->callers.registers = &stack->registers;
	return true;
}

/* The unwinder reads only whole words of it. */
static void read_memory(struct recorded_stack *stack, struct fields memory)
{
	size_t word_size = stack->registers.arch->word_size;
	struct callers *c = &stack->callers;

	c->memory = memory.in.at;
	c->memory_size = memory.in.left - memory.in.left % word_size;
	if (memory.big_endian == HOST_IS_BIG_ENDIAN)
		return;
	for (size_t i = 0; i < c->memory_size; i++)
		stack->memory[i] = memory.in.at[i ^ (word_size - 1)];
	c->memory = stack->memory;
}

const struct callers *recorded_stack_read(struct recorded_stack *stack,
					  const struct decoded_sample *sample, bool in_kernel)
{
	struct callers *c = &stack->callers;
	uint64_t left_at = read_chain(stack, sample->chain);

	/* A precise event may give an address in user code, though the kernel was entered since. */
	c->kernel_count = in_kernel ? c->kernel_count : 0;
	c->kernel_cut &= in_kernel;
	c->has_user_side = !in_kernel || left_at || sample->abi;
	if (read_registers(stack, sample)) {
		read_memory(stack, sample->memory);
	} else if (in_kernel && left_at && stack->arch) {
		/* That is no return address, so it goes to the unwinder as a register. */
		stack->registers = (struct registers){ .arch = stack->arch,
						       .known = UINT64_C(1) << SLOT_PC,
						       .value[SLOT_PC] = left_at };
		c->registers = &stack->registers;
	} else if (in_kernel && left_at) {
		c->chain--;
		c->chain_count++;
	}
	return c;
}
