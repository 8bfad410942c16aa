/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/perf/callers.h"

#include "daemon/sampler/perf/open.h"
#include "libutil/os/file.h"

/* The kernel copies only as much of this as the stack has, but the ring gives up room for all. */
#define MOST_MEMORY 65528
#define LEAF_MEMORY 512 /* enough to get out of a function that has no frame pointer */

void perf_callers_init(struct perf_callers *p, bool by_frame_pointers)
{
	long long max_chain = PERF_MAX_STACK_DEPTH;

	file_read_number("/proc/sys/kernel/perf_event_max_stack", &max_chain);
	*p = (struct perf_callers){ .arch = arch_native(), .max_chain = (uint32_t)max_chain };
	if (p->arch && p->arch->perf_is_recent && !perf_has_registers(p->arch->perf_mask))
		p->arch = NULL;
	if (!p->arch)
		return;
	p->memory_size = by_frame_pointers && p->arch->fp != SLOT_NONE ? LEAF_MEMORY : MOST_MEMORY;
}

void perf_callers_ask(const struct perf_callers *p, struct perf_event_attr *attr)
{
	if (UNWINDER_IS_OPEN(p->unwinder)) {
		attr->sample_type &= ~(uint64_t)(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
						 PERF_SAMPLE_STACK_USER);
		attr->sample_regs_user = attr->sample_stack_user = 0;
		return;
	}
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->exclude_callchain_user = !p->arch || p->arch->fp == SLOT_NONE;
	if (!p->arch)
		return;
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = p->arch->perf_mask;
	attr->sample_stack_user = p->memory_size;
}

/* Each side opens with a mark and then the address at which it was left. */
static void read_chain(struct perf_callers *p, const uint64_t *at, const uint64_t *end)
{
	struct callers *c = &p->callers;

	while (at < end) {
		uint64_t mark = *at++;
		const uint64_t *first = at;

		while (at < end && *at < (uint64_t)PERF_CONTEXT_MAX)
			at++;
		if (at > first && mark == (uint64_t)PERF_CONTEXT_KERNEL) {
			c->kernel = first + 1;
			c->kernel_count = (size_t)(at - c->kernel);
			c->kernel_cut = c->kernel_count + 1 >= p->max_chain;
		} else if (at > first && mark == (uint64_t)PERF_CONTEXT_USER) {
			p->user_address = *first;
			c->chain = first + 1;
			c->chain_count = (size_t)(at - c->chain);
		}
	}
}

const struct callers *perf_callers_read(struct perf_callers *p, unsigned cpu, const uint64_t *words,
					size_t count)
{
	const uint64_t *at = words, *end = words + count;
	struct callers *c = &p->callers;
	uint64_t abi;

	if (UNWINDER_IS_OPEN(p->unwinder))
		return unwinder_read(p->unwinder, cpu, words, count);
	*c = (struct callers){ .has_user_side = true };
	p->user_address = 0;
	if (at == end || *at >= count)
		return c;
	read_chain(p, at + 1, at + 1 + *at);
	at += 1 + *at;
	if (!p->arch || at == end)
		return c;
	abi = *at++;
	c->has_user_side = abi != PERF_SAMPLE_REGS_ABI_NONE;
	if (!c->has_user_side || end - at <= p->arch->perf.count)
		return c;
	arch_take_perf(&p->registers, p->arch, at, abi == PERF_SAMPLE_REGS_ABI_32);
	c->registers = &p->registers;
	at += p->arch->perf.count;
	/* The room for the copy, the copy, and how much of it was filled. */
	if (*at && *at / 8 + 2 <= (uint64_t)(end - at)) {
		c->memory = (const uint8_t *)(at + 1);
		c->memory_size = (size_t)MIN(at[1 + *at / 8], *at);
	}
	return c;
}
