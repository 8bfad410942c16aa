/* SPDX-License-Identifier: GPL-2.0-or-later */
/* ARM's registers in the model, and the instructions that move several of them. */
#ifndef TALLY_DAEMON_UNWIND_ARCH_ARM_REGISTERS_H
#define TALLY_DAEMON_UNWIND_ARCH_ARM_REGISTERS_H

#include "daemon/unwind/model.h"

enum {
	ARM_IP = 12,
	ARM_SP,
	ARM_LR,
	ARM_PC,
};

/* How a load or store finds its address, and what it leaves in the base register. */
enum move_mode {
	MOVE_LOAD = 1,
	MOVE_WRITE_BACK = 2,
	MOVE_DOWN = 4,
	MOVE_BEFORE = 8,
	MOVE_POP = MOVE_LOAD | MOVE_WRITE_BACK,
	MOVE_PUSH = MOVE_WRITE_BACK | MOVE_DOWN | MOVE_BEFORE,
};

void arm_init_model(struct model *m);

/* Loads or stores the registers in a mask. */
void arm_move_many(struct model *m, unsigned base, uint32_t mask, unsigned mode);

/* Loads or stores a register, and "second" in the next word unless that is SLOT_NONE. */
void arm_move(struct model *m, unsigned first, unsigned second, unsigned base, uint32_t distance,
	      unsigned mode);

/* The rule for a return to "to".  False if the model has lost track. */
bool arm_make_rule(const struct model *m, struct term to, struct rule *rule);

#endif
