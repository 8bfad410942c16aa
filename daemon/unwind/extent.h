/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where a function begins and ends, in code that has no symbols. */
#ifndef TALLY_DAEMON_UNWIND_EXTENT_H
#define TALLY_DAEMON_UNWIND_EXTENT_H

#include "daemon/unwind/rules.h"

struct extent {
	uint64_t start, size;
};

/*
 * Of the function with this address of a mapping, where "question" was asked.  Without call frame
 * information, that is the code around it which has the same kind of frame.
 */
struct extent extent_of_function(struct rules *rules, const struct mapping *m, uint32_t tid,
				 uint64_t address, unsigned question);

#endif
