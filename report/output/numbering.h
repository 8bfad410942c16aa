/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Numbers things from 1 as they are met, for formats that define a thing once and then cite it. */
#ifndef TALLY_REPORT_EXPORT_NUMBERING_H
#define TALLY_REPORT_EXPORT_NUMBERING_H

#include <stdbool.h>
#include <stdint.h>

/* A zeroed one is empty. */
struct numbering {
	struct htable table;
};

/* Sets the number of a thing, which is known by a pointer and a detail.  True if it is new. */
bool numbering_add(struct numbering *n, const void *thing, uint64_t detail, uint64_t *number);
void numbering_free(struct numbering *n);

#endif
