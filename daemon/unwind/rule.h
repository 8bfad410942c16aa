/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How to get from the registers at one address to those of its caller.  Every source of that
 * knowledge is boiled down to this one form, which is cached and takes a few loads to apply.
 */
#ifndef TALLY_DAEMON_UNWIND_RULE_H
#define TALLY_DAEMON_UNWIND_RULE_H

/* Slots below these hold the registers that DWARF gives the same numbers. */
enum {
	SLOT_PC = 32,
	SLOT_FRAME, /* DWARF's canonical frame address; later steps of a rule may build on it */
	SLOT_COUNT,
	SLOT_NONE = 255, /* as a base: the value is not known */
};

/* target = base + offset; or with "load", the word at that address. */
struct step {
	uint8_t target, base;
	uint16_t load; /* 0 or 1; this wide so that there is no padding */
	int32_t offset;
};

enum rule_flag {
	RULE_RETURNS_HERE = 1, /* a call comes just before, so this can be a return address */
	RULE_OUTERMOST = 2,    /* the entry of a process or thread */
	RULE_SIGNAL = 4,       /* a handler returns here; the "caller" is what was interrupted */
	RULE_FRAMED = 8,       /* the frame pointer points at this function's own record */
	RULE_GUESSED = 16,     /* ...or so we assume, for want of a table */
	RULE_LOOSE_SP = 32,    /* gives only a lower bound for the caller's stack pointer */
	RULE_UNSEEN = 64,      /* the code could not be read */
};

/* With no steps, nothing is known of the caller.  A table keeps only the steps in use. */
struct rule {
	uint8_t flags, count;
	uint16_t frameless; /* on x86, for how many bytes before this address no frame is set up */
	int32_t callee;	    /* how far from here a direct call just before went, if asked; or 0 */
	struct step steps[SLOT_COUNT];
};

/* What is asked of an address, beside where it is. */
enum rule_question {
	RULE_EXACT = 1,	     /* it was interrupted, and is no return address */
	RULE_COMPRESSED = 2, /* Thumb or MIPS16 */
	RULE_EITHER_SET = 4, /* ARM or Thumb: the sampler did not say */
	RULE_CALLEE = 8,
	RULE_FIXED_FRAME = 16, /* see struct arch */
	RULE_QUESTIONS = 32,
};

static inline void rule_add(struct rule *rule, unsigned target, unsigned base, int32_t offset,
			    bool load)
{
	if (rule->count < SLOT_COUNT)
		rule->steps[rule->count++] =
			(struct step){ (uint8_t)target, (uint8_t)base, load, offset };
}

/* The bytes that are in use. */
static inline size_t rule_size(const struct rule *rule)
{
	return offsetof(struct rule, steps) + rule->count * sizeof(*rule->steps);
}

#endif
