/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Estimates how often each instruction of a function ran, with no records of branches.
 *
 * Samples gather behind slow instructions and miss their neighbours.  But all the instructions of a
 * basic block run equally often, so each gets the block's samples divided by its length.
 */
#ifndef TALLY_REPORT_OUTPUT_FEEDBACK_BLOCKS_H
#define TALLY_REPORT_OUTPUT_FEEDBACK_BLOCKS_H

#include "report/output/annotate/disassembler.h"
#include "report/output/feedback/hits.h"

/* What one sample adds to a block of one instruction.  It keeps the fractions of longer ones. */
#define BLOCKS_SCALE 100

#define BLOCKS_MAX_FUNCTION (16 << 20) /* bytes; the rest of a larger one is left out */

struct instruction {
	uint64_t address, weight;
	bool starts_block;
};

/* All the instructions of the function that these hits are in, for the caller to free. */
struct instruction *blocks_weigh(struct disassembler *d, struct hits function, size_t *count);

#endif
