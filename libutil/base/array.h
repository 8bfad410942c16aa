/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Growing arrays. */
#ifndef TALLY_LIBUTIL_BASE_ARRAY_H
#define TALLY_LIBUTIL_BASE_ARRAY_H

/*
 * Makes room for one more item in an array that holds count.  array is the address of the
 * pointer, which starts as NULL.  The capacity is implied by count, so there is none to keep.
 * Returns false, with the array untouched, when memory runs out.
 */
bool array_reserve(void *array, size_t count, size_t item_size);

#define ARRAY_RESERVE(items, count) array_reserve(&(items), count, sizeof(__typeof__(*(items))))

/* qsort(), but an empty array may be NULL. */
void array_sort(void *items, size_t count, size_t item_size,
		int (*compare)(const void *, const void *));

#endif
