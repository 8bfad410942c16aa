/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Puts counts in the order in which they are written: by a group, and then by offset.  It sorts
 * their numbers and leaves them in place, as it runs when the collector has least memory to spare.
 */
#ifndef TALLY_LIBDB_AGGREGATE_ORDER_H
#define TALLY_LIBDB_AGGREGATE_ORDER_H

#include <stddef.h>
#include <stdint.h>

/* An array of structures that each begin with a uint64_t offset and hold a uint32_t group. */
struct order_items {
	const void *first;
	size_t size, group_at;
};

#define ORDER_ITEMS(array, group)                                                                  \
	((struct order_items){ array, sizeof(*(array)), offsetof(__typeof__(*(array)), group) })

/* "numbers" holds count of them and has room for twice that.  Returns the half with the result. */
const uint32_t *order_sort(struct order_items items, uint32_t *numbers, uint32_t count);

#endif
