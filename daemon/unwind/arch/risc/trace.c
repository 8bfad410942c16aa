/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Follows every way on from an address, until one of them returns. */
#include "daemon/unwind/arch/risc/risc.h"

#define MAX_INSTRUCTIONS 2048
#define MAX_TARGETS 256
#define MAX_FORKS 32
#define MAX_SWITCH 16 /* instructions from the check of its bounds to its jump */

struct search {
	const struct risc_set *set;
	struct code *code;
	struct rule *rule;
	unsigned instructions, forks;
	uint64_t targets[MAX_TARGETS]; /* of the branches that have been taken */
	unsigned target_count;

	/* The first call that was met, for a function that never returns or does so by a switch. */
	uint64_t call;
	struct model at_call;
};

static bool follow(struct search *s, struct model *m, uint64_t address);

static bool is_new_target(struct search *s, uint64_t target)
{
	size_t i = 0;

	while (i < s->target_count && s->targets[i] != target)
		i++;
	if (i < s->target_count || i == MAX_TARGETS)
		return false;
	s->targets[s->target_count++] = target;
	return true;
}

/*
 * The link register as it was, or a word of the frame that has just been given up.  PowerPC has it
 * in the second word of the caller's.
 */
static bool is_return_address(const struct risc_set *set, const struct model *m, struct term to)
{
	struct term sp = m->reg[set->sp];

	if (!to.load) /* on PowerPC it goes by way of r0 */
		return model_is(to, set->link) || (set->has_back_chain && model_is(to, 0));
	if (to.base != sp.base || sp.load || (to.base == set->sp && (int32_t)to.offset < 0))
		return false;
	return set->has_back_chain ? to.offset == sp.offset + 4
				   : (int32_t)(to.offset - sp.offset) < 0;
}

static bool make_rule(const struct search *s, const struct model *m, struct term to)
{
	const struct risc_set *set = s->set;

	if (m->reg[set->sp].base >= MODEL_REGISTERS || !is_return_address(set, m, to))
		return false;
	model_add_step(s->rule, SLOT_PC, to);
	model_add_step(s->rule, set->sp, m->reg[set->sp]);
	for (size_t i = 0; i < ARRAY_SIZE(set->frame_pointers); i++) {
		unsigned fp = set->frame_pointers[i];

		if (fp && !model_is(m->reg[fp], fp))
			model_add_step(s->rule, fp, m->reg[fp]);
	}
	return true;
}

/* A jump elsewhere is a tail call if the link register has been restored for it. */
static bool leave(const struct search *s, const struct model *m, const struct risc_instruction *in)
{
	struct term link = m->reg[s->set->link];

	return (in->flow == RISC_JUMP && make_rule(s, m, in->destination)) ||
	       ((in->flow == RISC_TAIL_CALL || link.load) && make_rule(s, m, link));
}

/* Goes the way on which a branch or a jump takes effect.  The model is left as it was. */
static bool take(struct search *s, const struct model *m, const struct risc_instruction *in)
{
	struct model taken = *m;
	bool found;

	if (in->is_likely)
		risc_run(s->set, s->code, in->address + in->size, &taken);
	if (in->flow != RISC_BRANCH)
		return leave(s, &taken, in);
	if (s->forks == MAX_FORKS || !is_new_target(s, in->target))
		return false;
	s->forks++;
	found = follow(s, &taken, in->target);
	s->forks--;
	return found;
}

/*
 * Where a switch goes is not known, but its default case has the same frame.  Returns the address
 * of that, or 0.  Only instructions of one size can be read backwards.
 */
static uint64_t find_default_case(const struct search *s, uint64_t jump)
{
	struct risc_instruction in = { .address = jump };
	struct model m;

	model_init(&m, s->set->sp);
	for (unsigned i = 0; s->set->alignment == 4 && i < MAX_SWITCH && in.flow == RISC_NEXT; i++)
		in = risc_run(s->set, s->code, in.address - 4, &m);
	return in.flow == RISC_BRANCH && in.is_conditional && !in.is_likely && !m.store_count &&
			       model_is(m.reg[m.sp], m.sp)
		       ? in.target
		       : 0;
}

/* False where the ABI makes it needless to look further. */
static bool pass_call(struct search *s, struct model *m, uint64_t address)
{
	if (!s->call) {
		s->call = address;
		s->at_call = *m;
	}
	for (unsigned i = 1; i < MODEL_REGISTERS; i++)
		if (!(s->set->preserved >> i & 1))
			m->reg[i] = MODEL_UNKNOWN;
	if (s->set->has_back_chain)
		s->instructions = MAX_INSTRUCTIONS;
	return !s->set->has_back_chain;
}

/* A new frame, with no return address to put in it: the last call was one that does not return. */
static bool is_in_next_function(const struct risc_set *set, const struct model *m,
				struct term before)
{
	struct term sp = m->reg[set->sp];

	return m->reg[set->link].base == SLOT_NONE && sp.base == before.base &&
	       (int32_t)(sp.offset - before.offset) < 0;
}

static bool follow(struct search *s, struct model *m, uint64_t address)
{
	while (s->instructions++ < MAX_INSTRUCTIONS) {
		struct term sp = m->reg[s->set->sp];
		struct risc_instruction in = risc_run(s->set, s->code, address, m);

		address += in.size;
		if (in.has_delay_slot) {
			struct model unchanged = *m;

			address += risc_run(s->set, s->code, address, in.is_likely ? &unchanged : m)
					   .size;
		}
		if (in.flow == RISC_END || is_in_next_function(s->set, m, sp) ||
		    (in.flow == RISC_CALL && !pass_call(s, m, in.address)))
			return false;
		if (in.flow == RISC_NEXT || in.flow == RISC_CALL)
			continue;
		if (in.flow == RISC_BRANCH && !in.is_conditional && !in.is_likely) {
			if (leave(s, m, &in))
				return true;
			if (!is_new_target(s, address = in.target))
				return false;
		} else if (take(s, m, &in)) {
			return true;
		} else if (!in.is_conditional) {
			address = in.flow == RISC_JUMP && m->reg[m->sp].offset == sp.offset
					  ? find_default_case(s, in.address)
					  : 0;
			if (!address || !is_new_target(s, address))
				return false;
		}
	}
	return false;
}

/* At a call the frame is whole.  The model has what was stored in it since the start. */
static bool follow_back_chain(struct search *s)
{
	struct model *m = &s->at_call;
	struct term caller = model_load(m, m->reg[m->sp]);

	if (!caller.load) {
		m->reg[m->sp] = caller;
		return make_rule(s, m, model_load(m, model_plus(caller, 4)));
	}
	/* The return address may have yet to be saved. */
	for (unsigned i = 0; i < m->store_count; i++) {
		if (m->stores[i].value.base != m->sp && !m->stores[i].value.load &&
		    m->stores[i].value.base < MODEL_REGISTERS) {
			model_add_step(s->rule, SLOT_PC, m->stores[i].value);
			model_add_step(s->rule, m->sp, caller);
			return true;
		}
	}
	model_add_step(s->rule, SLOT_FRAME, caller);
	rule_add(s->rule, SLOT_PC, SLOT_FRAME, 4, true);
	rule_add(s->rule, m->sp, SLOT_FRAME, 0, false);
	return true;
}

bool risc_find_rule(const struct risc_set *set, struct code *code, uint64_t address, bool exact,
		    struct rule *rule)
{
	struct search s = { .set = set, .code = code, .rule = rule };
	struct model m;

	model_init(&m, set->sp);
	if (!exact) {
		m.reg[set->link] = MODEL_UNKNOWN;
		pass_call(&s, &m, address);
	}
	if (follow(&s, &m, address))
		return true;
	if (!s.call)
		return false;
	if (set->has_back_chain)
		return follow_back_chain(&s);
	if (!risc_undo_prologue(set, code, s.call, &s.at_call))
		return false;
	return make_rule(&s, &s.at_call, s.at_call.reg[set->link]);
}
