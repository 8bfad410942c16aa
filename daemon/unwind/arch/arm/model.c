/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/unwind/arch/arm/model.h"

void model_init(struct model *m)
{
	for (unsigned i = 0; i < ARM_PC; i++)
		m->reg[i] = (struct term){ .base = (uint8_t)i };
	m->reg[ARM_PC] = MODEL_UNKNOWN;
	m->store_count = 0;
}

static struct term plus(struct term term, uint32_t amount)
{
	term.offset += amount;
	return amount && term.load ? MODEL_UNKNOWN : term;
}

void model_add(struct model *m, unsigned to, unsigned from, struct term amount, bool subtract)
{
	m->reg[to] = amount.base == MODEL_CONSTANT
			     ? plus(m->reg[from], subtract ? -amount.offset : amount.offset)
			     : MODEL_UNKNOWN;
}

static void move(struct model *m, unsigned reg, struct term address, unsigned mode)
{
	bool usable = address.base < ARM_PC && !address.load;

	if (!(mode & MODEL_LOAD)) {
		/* Only the saving of a register matters, which is always on the stack. */
		if (usable && address.base == m->reg[ARM_SP].base &&
		    m->store_count < MODEL_MAX_STORES) {
			m->stores[m->store_count].address = address;
			m->stores[m->store_count++].value = m->reg[reg];
		}
		return;
	}
	m->reg[reg] = usable ? (struct term){ address.base, true, address.offset } : MODEL_UNKNOWN;
	for (unsigned i = 0; usable && i < m->store_count; i++)
		if (m->stores[i].address.base == address.base &&
		    m->stores[i].address.offset == address.offset)
			m->reg[reg] = m->stores[i].value;
}

void model_move_many(struct model *m, unsigned base, uint32_t mask, unsigned mode)
{
	bool down = mode & MODEL_DOWN, before = mode & MODEL_BEFORE;
	struct term start = m->reg[base];
	uint32_t size = 0, at;

	for (unsigned i = 0; i <= ARM_PC; i++)
		size += 4 * (mask >> i & 1);
	at = (down ? -size : 0) + (before != down ? 4 : 0);
	if (mode & MODEL_WRITE_BACK)
		m->reg[base] = plus(start, down ? -size : size);
	for (unsigned i = 0; i <= ARM_PC; i++) {
		if (mask >> i & 1) {
			move(m, i, plus(start, at), mode);
			at += 4;
		}
	}
}

void model_move(struct model *m, unsigned first, unsigned second, unsigned base, uint32_t distance,
		unsigned mode)
{
	struct term moved = plus(m->reg[base], mode & MODEL_DOWN ? -distance : distance);
	struct term address = mode & MODEL_BEFORE ? moved : m->reg[base];

	if ((mode & MODEL_WRITE_BACK) || !(mode & MODEL_BEFORE))
		m->reg[base] = moved;
	move(m, first, address, mode);
	if (second != SLOT_NONE)
		move(m, second, plus(address, 4), mode);
}

static void add_step(struct rule *rule, unsigned target, struct term from)
{
	rule_add(rule, target, from.base < ARM_PC ? from.base : SLOT_NONE, (int32_t)from.offset,
		 from.load);
}

bool model_make_rule(const struct model *m, struct term to, struct rule *rule)
{
	if (to.base >= ARM_PC || m->reg[ARM_SP].base >= ARM_PC)
		return false;
	add_step(rule, SLOT_PC, to);
	/* The others are not preserved across a call. */
	for (unsigned i = 4; i <= ARM_SP; i++)
		if (i != ARM_IP && !model_is(m->reg[i], i))
			add_step(rule, i, m->reg[i]);
	return true;
}
