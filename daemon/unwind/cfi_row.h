/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs the instructions of an FDE, to get the rows of its table in turn. */
#ifndef TALLY_DAEMON_UNWIND_CFI_ROW_H
#define TALLY_DAEMON_UNWIND_CFI_ROW_H

#include "daemon/unwind/fde.h"

#define CFI_MAX_REMEMBERED 8
#define CFI_COLUMNS 32 /* the registers beyond are of no use in finding a caller */

/* How to find a register of the caller, or the canonical frame address (CFA). */
struct cfi_column {
	enum {
		CFI_SAME,
		CFI_UNDEFINED,
		CFI_FROM_CFA,	   /* the CFA plus "offset" */
		CFI_FROM_REGISTER, /* "base" plus "offset" */
		CFI_EXPRESSION,
	} kind;
	bool load; /* what that gives is the address of the value */
	uint64_t base;
	int64_t offset;
	struct cursor expression;
};

struct cfi_row {
	struct cfi_column cfa, columns[CFI_COLUMNS + 2];
};

/* After the registers come the return address, if it has a high number, and then all the others. */
static inline size_t cfi_column_index(const struct fde *fde, uint64_t number)
{
	return number < CFI_COLUMNS ? (size_t)number : CFI_COLUMNS + (number != fde->return_column);
}

struct cfi_machine {
	const struct fde *fde;
	struct cfi_row row;
	uint64_t start, end; /* of the addresses that the row is for */

	struct cursor in;
	uint64_t location;
	struct cfi_row initial, remembered[CFI_MAX_REMEMBERED];
	unsigned depth;
};

void cfi_start(struct cfi_machine *m, const struct fde *fde);

/*
 * Goes on to the row for an address of the FDE, which is at or after the last row's start.  False
 * if the instructions make no sense; that row has all the rest of the addresses.
 */
bool cfi_run_to(struct cfi_machine *m, uint64_t address);

#endif
