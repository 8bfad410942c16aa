/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A model of the ARM registers that holds no numbers, only how each came from the registers at the
 * start.  Running the way out of a function on it, by its table or by its code, yields the rule.
 */
#ifndef TALLY_DAEMON_UNWIND_ARCH_ARM_MODEL_H
#define TALLY_DAEMON_UNWIND_ARCH_ARM_MODEL_H

#include "daemon/unwind/rule.h"

#define MODEL_MAX_STORES 24

enum {
	ARM_IP = 12,
	ARM_SP,
	ARM_LR,
	ARM_PC,
	MODEL_CONSTANT /* as a base */
};

/* base + offset, or the word there.  The base is SLOT_NONE if nothing is known. */
struct term {
	uint8_t base;
	bool load;
	uint32_t offset;
};

#define MODEL_UNKNOWN ((struct term){ .base = SLOT_NONE })

struct model {
	struct term reg[16];
	struct {
		struct term address, value;
	} stores[MODEL_MAX_STORES];
	unsigned store_count;
};

/* How a load or store finds its address, and what it leaves in the base register. */
enum model_mode {
	MODEL_LOAD = 1,
	MODEL_WRITE_BACK = 2,
	MODEL_DOWN = 4,
	MODEL_BEFORE = 8,
	MODEL_POP = MODEL_LOAD | MODEL_WRITE_BACK,
	MODEL_PUSH = MODEL_WRITE_BACK | MODEL_DOWN | MODEL_BEFORE,
};

void model_init(struct model *m);

static inline struct term model_constant(uint32_t value)
{
	return (struct term){ .base = MODEL_CONSTANT, .offset = value };
}

static inline bool model_is(struct term term, unsigned reg)
{
	return term.base == reg && !term.load && !term.offset;
}

/* to = from + amount, or from - amount. */
void model_add(struct model *m, unsigned to, unsigned from, struct term amount, bool subtract);

/* Loads or stores the registers in a mask. */
void model_move_many(struct model *m, unsigned base, uint32_t mask, unsigned mode);

/* Loads or stores a register, and "second" in the next word unless that is SLOT_NONE. */
void model_move(struct model *m, unsigned first, unsigned second, unsigned base, uint32_t distance,
		unsigned mode);

/* The rule for a return to "to".  False if the model has lost track. */
bool model_make_rule(const struct model *m, struct term to, struct rule *rule);

#endif
