/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/unwind/model.h"

void model_init(struct model *m, unsigned sp)
{
	for (unsigned i = 0; i < MODEL_REGISTERS; i++)
		m->reg[i] = (struct term){ .base = (uint8_t)i };
	m->store_count = 0;
	m->sp = sp;
}

void model_add(struct model *m, unsigned to, unsigned from, struct term amount, bool subtract)
{
	m->reg[to] = amount.base == MODEL_CONSTANT
			     ? model_plus(m->reg[from], subtract ? -amount.offset : amount.offset)
			     : MODEL_UNKNOWN;
}

static bool is_address(struct term term)
{
	return term.base < MODEL_REGISTERS && !term.load;
}

struct term model_load(const struct model *m, struct term address)
{
	if (!is_address(address))
		return MODEL_UNKNOWN;
	for (unsigned i = m->store_count; i--;)
		if (m->stores[i].address.base == address.base &&
		    m->stores[i].address.offset == address.offset)
			return m->stores[i].value;
	return (struct term){ address.base, true, address.offset };
}

/* Only the saving of a register matters, which is always on the stack. */
void model_store(struct model *m, struct term address, struct term value)
{
	if (!is_address(address) || address.base != m->reg[m->sp].base ||
	    m->store_count == MODEL_MAX_STORES)
		return;
	m->stores[m->store_count].address = address;
	m->stores[m->store_count++].value = value;
}

void model_add_step(struct rule *rule, unsigned target, struct term from)
{
	rule_add(rule, target, from.base < MODEL_REGISTERS ? from.base : SLOT_NONE,
		 (int32_t)from.offset, from.load);
}
