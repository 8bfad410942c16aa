/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One image's counts in memory are an intmap: the key is an offset, and the tag stands for a group.
 */
#ifndef TALLY_LIBDB_AGGREGATE_ROWS_H
#define TALLY_LIBDB_AGGREGATE_ROWS_H

#include "libdb/format/counts.h"
#include "libutil/base/intmap.h"

typedef struct db_group rows_describer(const void *state, uint32_t tag);

/* Adds them as the last groups of a block of counts.  The map's sums, if any, are the values. */
void rows_encode(const struct intmap *rows, rows_describer *describe, const void *state,
		 struct buf *out);

#endif
