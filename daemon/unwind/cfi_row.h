/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs the instructions of an FDE, to get the row of its table for one address. */
#ifndef TALLY_DAEMON_UNWIND_CFI_ROW_H
#define TALLY_DAEMON_UNWIND_CFI_ROW_H

#include "daemon/unwind/fde.h"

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

/* False if the instructions make no sense. */
bool cfi_row_at(const struct fde *fde, uint64_t address, struct cfi_row *row);

#endif
