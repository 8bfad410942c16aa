/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/unwind/extent.h"

#define STRIDE 128
#define MAX_MISSES 5 /* in a row: a function may hold tables, and epilogues */
#define MAX_DISTANCE (32 << 10)

struct scan {
	struct rules *rules;
	const struct mapping *mapping;
	uint32_t tid;
	unsigned question;
};

/* Where the rule finds the return address and the stack pointer, as one number; or 0. */
static uint32_t shape_at(const struct scan *s, uint64_t address)
{
	const struct rule *rule = rules_find(s->rules, s->mapping, s->tid, address, s->question);
	uint32_t shape = 0;

	for (const struct step *step = rule->steps; step < rule->steps + rule->count; step++)
		if (step->target == SLOT_PC || !step->load)
			shape += (uint32_t)step->offset * (step->load ? 65599 : 1);
	return shape;
}

static uint64_t scan_outwards(const struct scan *s, uint64_t address, uint32_t shape, int stride)
{
	uint64_t last = address, at = address;

	for (int misses = 0, left = MAX_DISTANCE / STRIDE; misses < MAX_MISSES && left--;) {
		at += (uint64_t)stride;
		misses = at >= s->mapping->start && at < s->mapping->end && shape_at(s, at) == shape
				 ? 0
				 : misses + 1;
		last = misses ? last : at;
	}
	return last;
}

struct extent extent_of_function(struct rules *rules, const struct mapping *m, uint32_t tid,
				 uint64_t address, unsigned question)
{
	struct scan s = { rules, m, tid, question };
	struct code *code = rules_code(rules, m, tid);
	uint64_t linked, start, next;
	uint32_t shape;
	struct fde fde;

	if (code && code_address_of(code, maps_offset(m, address), &linked) &&
	    fde_find(&code->frames, &code->elf, linked, &fde, &next))
		return (struct extent){ address - (linked - fde.start), fde.size };
	address += !(question & RULE_EXACT);
	shape = shape_at(&s, address);
	s.question |= RULE_EXACT;
	if (!shape)
		return (struct extent){ address, 0 };
	start = scan_outwards(&s, address, shape, -STRIDE) - 1;
	return (struct extent){ start, scan_outwards(&s, address, shape, STRIDE) + STRIDE - start };
}
