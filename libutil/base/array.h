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

/*
 * A stable radix sort of indexes into an array, by an unsigned field of 4 or 8 bytes.  The items
 * stay where they are.  "indexes" holds count of them, and has room for as many again.
 */
void array_sort_indexes(uint32_t *indexes, size_t count, const void *first_field, size_t field_size,
			size_t item_size);

#define ARRAY_SORT_INDEXES(indexes, count, items, field)                                           \
	array_sort_indexes(indexes, count, &(items)->field, sizeof((items)->field),                \
			   sizeof(*(items)))

#endif
