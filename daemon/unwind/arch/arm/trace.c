/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/unwind/arch/arm/trace.h"

#include "daemon/unwind/arch/arm/decode.h"

#define MAX_INSTRUCTIONS 4096
#define MAX_TARGETS 256
#define MAX_FORKS 48
#define MAX_FUNCTION (128 << 10) /* an interpreter's main loop comes near */
#define MAX_PROLOGUE 32

struct search {
	struct code *code;
	struct rule *rule;
	bool thumb, in_prologue, in_body;
	unsigned instructions, forks;
	uint32_t targets[MAX_TARGETS]; /* of the branches that have been taken */
	unsigned target_count;
};

struct path {
	struct model model;
	uint32_t address;
	unsigned assumed; /* the condition taken to hold, until an instruction has none */
	unsigned if_then; /* Thumb's state for the conditions of the next instructions */
};

enum verdict {
	GOES_ON,
	DEAD_END,
	RETURNED
};

static bool follow(struct search *s, struct path *p);

static bool is_new_target(struct search *s, uint32_t target)
{
	for (unsigned i = 0; i < s->target_count; i++)
		if (s->targets[i] == target)
			return false;
	if (s->target_count == MAX_TARGETS)
		return false;
	s->targets[s->target_count++] = target;
	return true;
}

/* The link register as it was, or a word from the frame. */
static bool is_return_address(const struct model *m, struct term term)
{
	return model_is(term, ARM_LR) || (term.load && term.base == m->reg[ARM_SP].base) ||
	       (term.load && m->reg[ARM_SP].load && term.base != ARM_SP);
}

/* A word that has not been popped is a function pointer or a case of a switch. */
static bool is_popped(const struct model *m, struct term term)
{
	return !term.load || m->reg[ARM_SP].load ||
	       (int32_t)(term.offset - m->reg[ARM_SP].offset) < 0;
}

static enum verdict leave(struct search *s, const struct model *m, enum flow flow)
{
	struct term to = m->reg[ARM_PC], link = m->reg[ARM_LR];

	/* A jump elsewhere is a tail call if the link register has been restored for it. */
	if (!is_return_address(m, to) || !is_popped(m, to))
		to = flow == FLOW_TAIL_CALL || link.load ? link : MODEL_UNKNOWN;
	return is_return_address(m, to) && is_popped(m, to) && arm_make_rule(m, to, s->rule)
		       ? RETURNED
		       : DEAD_END;
}

/* Moves the path on, past an instruction that has been run on it. */
static enum verdict pass(struct search *s, struct path *p, const struct instruction *in)
{
	p->address += in->size;
	switch (in->flow) {
	case FLOW_CALL:
		for (unsigned i = 0; i < 4; i++)
			p->model.reg[i] = MODEL_UNKNOWN;
		p->model.reg[ARM_IP] = p->model.reg[ARM_LR] = MODEL_UNKNOWN;
		return GOES_ON;
	case FLOW_BRANCH:
	case FLOW_MAY_BRANCH:
		p->address = in->target;
		p->assumed = DECODE_ALWAYS;
		return is_new_target(s, in->target) ? GOES_ON : DEAD_END;
	case FLOW_JUMP:
	case FLOW_TAIL_CALL:
		return leave(s, &p->model, in->flow);
	case FLOW_IF_THEN:
		p->if_then = in->target;
		return GOES_ON;
	default:
		return in->flow == FLOW_END ? DEAD_END : GOES_ON;
	}
}

/* Tries the way on which a conditional instruction takes effect. */
static bool fork_path(struct search *s, struct path *taken, const struct instruction *in)
{
	enum verdict verdict = s->forks < MAX_FORKS ? pass(s, taken, in) : DEAD_END;
	bool found;

	s->forks++;
	found = verdict == RETURNED || (verdict == GOES_ON && follow(s, taken));
	s->forks--;
	return found;
}

static bool moves_stack(const struct model *before, const struct model *after)
{
	return before->reg[ARM_SP].base != after->reg[ARM_SP].base ||
	       before->reg[ARM_SP].offset != after->reg[ARM_SP].offset;
}

static bool pushes_link(struct code *code, uint32_t address, bool thumb)
{
	uint32_t op = code_word(code, address);

	if (thumb)
		return (op & 0xff00) == 0xb500 || (op & 0xe000ffff) == 0x4000e92d;
	return (op & 0xffffe000) == 0xe92d4000 || op == 0xe52de004;
}

static bool is_saved_register(uint32_t field)
{
	return (field & 15) - 4 < 8;
}

/* Only a function that has a frame computes with r4 to r11, or loads through them. */
static bool uses_saved_register(struct code *code, uint32_t address, bool thumb)
{
	uint32_t op = code_word(code, address);

	if (thumb)
		return (op & 0xf820) == 0x6820 ||
		       ((op & 0xff70) == 0xf850 && is_saved_register(op));
	return op >> 27 == 0x1c && (op >> 16 & 15) != ARM_SP &&
	       (is_saved_register(op >> 16) || is_saved_register(op >> 12));
}

static enum verdict take_step(struct search *s, struct path *p)
{
	struct instruction in = { .address = p->address, .thumb = s->thumb };
	struct path taken = *p;

	/* After a call that never returns comes the next function. */
	if (p->model.reg[ARM_LR].base == SLOT_NONE && pushes_link(s->code, p->address, s->thumb))
		return DEAD_END;
	decode_run(s->code, &in, &taken.model);
	s->in_body = s->in_body || (model_is(p->model.reg[ARM_SP], ARM_SP) &&
				    uses_saved_register(s->code, p->address, s->thumb));
	if (p->if_then) {
		in.condition = p->if_then >> 4;
		p->if_then = p->if_then & 7 ? (p->if_then & 0xe0) | (p->if_then << 1 & 0x1f) : 0;
	}
	taken.if_then = p->if_then;
	taken.assumed = in.flow == FLOW_IF_THEN ? p->assumed : in.condition;
	if (in.flow != FLOW_MAY_BRANCH &&
	    (in.condition == DECODE_ALWAYS || in.condition == p->assumed)) {
		s->in_prologue |= taken.model.store_count > p->model.store_count && !s->forks &&
				  model_is(p->model.reg[ARM_LR], ARM_LR) &&
				  moves_stack(&p->model, &taken.model);
		*p = taken;
		return pass(s, p, &in);
	}
	if (in.condition != (p->assumed ^ 1) && in.flow != FLOW_CALL &&
	    (in.flow != FLOW_NEXT || moves_stack(&p->model, &taken.model))) {
		if (fork_path(s, &taken, &in))
			return RETURNED;
		p->assumed = in.flow == FLOW_NEXT ? in.condition ^ 1 : DECODE_ALWAYS;
	}
	p->address += in.size;
	return GOES_ON;
}

static bool follow(struct search *s, struct path *p)
{
	enum verdict verdict = GOES_ON;

	while (verdict == GOES_ON && s->instructions++ < MAX_INSTRUCTIONS)
		verdict = take_step(s, p);
	return verdict == RETURNED;
}

enum trace_result trace_find_rule(struct code *code, uint32_t address, bool thumb, bool exact,
				  struct rule *rule)
{
	struct search s = { .code = code,
			    .rule = rule,
			    .thumb = thumb,
			    .in_body = !thumb && uses_saved_register(code, address - 4, false) };
	struct path p = { .address = address, .assumed = DECODE_ALWAYS };

	arm_init_model(&p.model);
	if (!exact)
		p.model.reg[ARM_LR] = MODEL_UNKNOWN;
	if (follow(&s, &p))
		return TRACE_FOUND;
	return s.in_prologue ? TRACE_IN_PROLOGUE : s.in_body ? TRACE_IN_BODY : TRACE_LOST;
}

static bool pushes_others(struct code *code, uint32_t address, bool thumb)
{
	uint32_t op = code_word(code, address);

	return thumb ? (op & 0xfff0) == 0xb4f0 : (op & 0xffff4010) == 0xe92d0010;
}

/* The last search is kept, as the next is often in the same loop.  0 if there is no such push. */
static uint32_t find_prologue(struct code *code, uint32_t address, bool thumb)
{
	uint32_t at = address;

	do {
		at -= thumb ? 2 : 4;
		if (at > code->prologue.start && at <= code->prologue.searched_to)
			at = (uint32_t)code->prologue.start;
		if (address - at > MAX_FUNCTION || !code_has(code, at) ||
		    pushes_others(code, at, thumb))
			return 0;
	} while (!pushes_link(code, at, thumb));
	code->prologue.searched_to =
		MAX(address - 2, at == code->prologue.start ? code->prologue.searched_to : 0);
	code->prologue.start = at;
	return at;
}

bool trace_guess_rule(struct code *code, uint32_t address, bool thumb, struct rule *rule)
{
	struct instruction in = { .address = address, .thumb = thumb };
	struct model made, undone;
	uint32_t size;

	if (!(in.address = find_prologue(code, address, thumb)))
		return false;
	arm_init_model(&made);
	for (unsigned i = 0; i < MAX_PROLOGUE &&
			     (in.flow == FLOW_NEXT || in.flow == FLOW_MAY_BRANCH ||
			      in.flow == FLOW_IF_THEN || in.condition != DECODE_ALWAYS) &&
			     in.address < address;
	     i++) {
		undone = made;
		decode_run(code, &in, &made);
		if (in.condition != DECODE_ALWAYS)
			made = undone;
		in.address += in.size;
	}
	if (made.reg[ARM_SP].base != ARM_SP || made.reg[ARM_SP].load)
		return false;
	size = -made.reg[ARM_SP].offset;
	arm_init_model(&undone);
	undone.reg[ARM_SP].offset = size;
	for (unsigned i = made.store_count; i--;) {
		struct term saved = made.stores[i].value;

		if (saved.base < ARM_PC && saved.base != ARM_SP && model_is(saved, saved.base))
			undone.reg[saved.base] =
				(struct term){ ARM_SP, true, size + made.stores[i].address.offset };
	}
	return undone.reg[ARM_LR].load && arm_make_rule(&undone, undone.reg[ARM_LR], rule);
}
