/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns a recorded call chain, registers and copy of the stack into what the unwinder takes. */
#ifndef TALLY_DAEMON_IMPORT_STACKS_H
#define TALLY_DAEMON_IMPORT_STACKS_H

#include "daemon/import/decode.h"
#include "daemon/unwind/arch.h"

struct recorded_stack {
	const struct arch *arch; /* of the kernel; NULL if we cannot unwind its stacks */
	struct callers callers;
	struct registers registers;

	/* In this machine's byte order.  A record is no longer than either. */
	uint64_t chain[(UINT16_MAX + 1) / 8];
	uint8_t memory[UINT16_MAX + 1];
};

/* By the name that "uname -m" gives.  NULL if we cannot unwind its stacks. */
const struct arch *recorded_stack_arch(const char *machine);

/* The result is valid until the next call, and borrows from the sample. */
const struct callers *recorded_stack_read(struct recorded_stack *stack,
					  const struct decoded_sample *sample, bool in_kernel);

#endif
