/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A model of the registers that holds no numbers, only how each came from the registers at the
 * start.  Running the way out of a function on it, by its table or by its code, yields the rule.
 */
#ifndef TALLY_DAEMON_UNWIND_MODEL_H
#define TALLY_DAEMON_UNWIND_MODEL_H

#include "daemon/unwind/rule.h"

#define MODEL_REGISTERS 32
#define MODEL_MAX_STORES 24
#define MODEL_CONSTANT SLOT_COUNT /* as a base */

/* base + offset, or the word there.  The base is SLOT_NONE if nothing is known. */
struct term {
	uint8_t base;
	bool load;
	uint32_t offset;
};

#define MODEL_UNKNOWN ((struct term){ .base = SLOT_NONE })

struct model {
	struct term reg[MODEL_REGISTERS];
	struct {
		struct term address, value;
	} stores[MODEL_MAX_STORES];
	unsigned store_count;
	unsigned sp;
};

void model_init(struct model *m, unsigned sp);

static inline struct term model_constant(uint32_t value)
{
	return (struct term){ .base = MODEL_CONSTANT, .offset = value };
}

static inline bool model_is(struct term term, unsigned reg)
{
	return term.base == reg && !term.load && !term.offset;
}

static inline struct term model_plus(struct term term, uint32_t amount)
{
	term.offset += amount;
	return amount && term.load ? MODEL_UNKNOWN : term;
}

/* to = from + amount, or from - amount. */
void model_add(struct model *m, unsigned to, unsigned from, struct term amount, bool subtract);

struct term model_load(const struct model *m, struct term address);
void model_store(struct model *m, struct term address, struct term value);

void model_add_step(struct rule *rule, unsigned target, struct term from);

#endif
