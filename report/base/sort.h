/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sorting in linear time, for an order that goes first by a few numbers. */
#ifndef TALLY_REPORT_BASE_SORT_H
#define TALLY_REPORT_BASE_SORT_H

#include <stddef.h>
#include <stdint.h>

/* An item's nth key.  Key 0 counts most. */
typedef uint64_t sort_key_maker(const void *item, unsigned n);

/* compare() breaks ties, and has to agree with the keys. */
void sort_by_keys(void *items, size_t count, size_t item_size, sort_key_maker *key,
		  unsigned key_count, int (*compare)(const void *, const void *));

#endif
