/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/unwind/arch/arm/registers.h"

void arm_init_model(struct model *m)
{
	model_init(m, ARM_SP);
	m->reg[ARM_PC] = MODEL_UNKNOWN;
}

static void move(struct model *m, unsigned reg, struct term address, unsigned mode)
{
	if (mode & MOVE_LOAD)
		m->reg[reg] = model_load(m, address);
	else
		model_store(m, address, m->reg[reg]);
}

void arm_move_many(struct model *m, unsigned base, uint32_t mask, unsigned mode)
{
	bool down = mode & MOVE_DOWN, before = mode & MOVE_BEFORE;
	struct term start = m->reg[base];
	uint32_t size = 0, at;

	for (unsigned i = 0; i <= ARM_PC; i++)
		size += 4 * (mask >> i & 1);
	at = (down ? -size : 0) + (before != down ? 4 : 0);
	if (mode & MOVE_WRITE_BACK)
		m->reg[base] = model_plus(start, down ? -size : size);
	for (unsigned i = 0; i <= ARM_PC; i++) {
		if (mask >> i & 1) {
			move(m, i, model_plus(start, at), mode);
			at += 4;
		}
	}
}

void arm_move(struct model *m, unsigned first, unsigned second, unsigned base, uint32_t distance,
	      unsigned mode)
{
	struct term moved = model_plus(m->reg[base], mode & MOVE_DOWN ? -distance : distance);
	struct term address = mode & MOVE_BEFORE ? moved : m->reg[base];

	if ((mode & MOVE_WRITE_BACK) || !(mode & MOVE_BEFORE))
		m->reg[base] = moved;
	move(m, first, address, mode);
	if (second != SLOT_NONE)
		move(m, second, model_plus(address, 4), mode);
}

bool arm_make_rule(const struct model *m, struct term to, struct rule *rule)
{
	if (to.base >= ARM_PC || m->reg[ARM_SP].base >= ARM_PC)
		return false;
	model_add_step(rule, SLOT_PC, to);
	/* The others are not preserved across a call. */
	for (unsigned i = 4; i <= ARM_SP; i++)
		if (i != ARM_IP && !model_is(m->reg[i], i))
			model_add_step(rule, i, m->reg[i]);
	return true;
}
