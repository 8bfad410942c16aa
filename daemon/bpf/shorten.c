/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/bpf/shorten.h"

#include <elf.h>

#include "daemon/unwind/arch.h"

/* The same step, with what it has from the frame's address put in terms of a register. */
static struct step substitute(struct step step, const struct step *frame)
{
	int64_t offset = (int64_t)step.offset + frame->offset;

	if (step.base != SLOT_FRAME)
		return step;
	if (frame->load ? step.load || step.offset : offset != (int32_t)offset)
		return (struct step){ .base = SLOT_NONE };
	return (struct step){ step.target, frame->base, step.load | frame->load, (int32_t)offset };
}

static bool is_copy_of(const struct step *step, unsigned slot)
{
	return step->base == slot && !step->load && !step->offset;
}

static bool is_on_stack(const struct arch *arch, const struct step *step)
{
	return step->base == arch->sp || step->base == arch->fp;
}

bool shorten_rule(const struct rule *rule, struct short_rule *out)
{
	const struct arch *arch = arch_native();
	struct step frame = { .base = SLOT_NONE }, pc = frame;
	struct step sp = { .base = arch->sp }, fp = { .base = arch->fp };
	bool pc_in_link, fp_is_kept;
	struct rule by_pointer;

	*out = (struct short_rule){ .flags = SHORT_ENDS };
	if (rule->flags & RULE_OUTERMOST)
		return true;
	if (rule->frameless)
		return false;
	if (rule->flags & (RULE_UNSEEN | RULE_GUESSED)) {
		by_pointer.flags = by_pointer.count = 0;
		arch_follow_frame_pointer(arch, &by_pointer);
		rule = &by_pointer;
	}
	for (const struct step *step = rule->steps; step < rule->steps + rule->count; step++) {
		struct step *kept = step->target == SLOT_FRAME ? &frame
				    : step->target == SLOT_PC  ? &pc
				    : step->target == arch->sp ? &sp
				    : step->target == arch->fp ? &fp
							       : NULL;

		if (kept)
			*kept = substitute(*step, &frame);
	}
	if (!rule->count)
		return true;
	pc_in_link = arch->machine == EM_AARCH64 && is_copy_of(&pc, SAVED_LINK);
	fp_is_kept = is_copy_of(&fp, arch->fp);
	*out = (struct short_rule){ sp.offset, pc.offset, fp.offset,
				    (sp.base == arch->fp ? SHORT_SP_BY_FP : 0U) |
					    (pc.base == arch->fp ? SHORT_PC_BY_FP : 0U) |
					    (fp.base == arch->fp ? SHORT_FP_BY_FP : 0U) |
					    (sp.load ? SHORT_SP_IS_SAVED : 0U) |
					    (pc_in_link ? SHORT_PC_IN_LINK : 0U) |
					    (fp_is_kept ? SHORT_FP_IS_KEPT : 0U) |
					    (rule->flags & RULE_SIGNAL ? SHORT_SIGNAL : 0U) };
	return !(rule->flags & RULE_LOOSE_SP) && is_on_stack(arch, &sp) &&
	       (pc_in_link || (pc.load && is_on_stack(arch, &pc))) &&
	       (fp_is_kept || (fp.load && is_on_stack(arch, &fp)));
}
