/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Allocation for the report tools, which have nothing to save and so end when memory does. */
#ifndef TALLY_REPORT_BASE_MEMORY_H
#define TALLY_REPORT_BASE_MEMORY_H

#include "libutil/base/intern.h"

/* Only saves time: has the first of the heap come in huge pages, as page faults are dear. */
void memory_prepare(void);

_Noreturn void memory_exhausted(void);

static inline void memory_need(bool ok)
{
	if (!ok)
		memory_exhausted();
}

/* Passes on the result of an allocation that has succeeded. */
static inline void *memory_check(void *allocated)
{
	memory_need(allocated);
	return allocated;
}

void *memory_zeroed(size_t count, size_t size);

/* Zeroed memory for a small thing that lasts until exit. */
void *memory_lasting(size_t size);

/* The address of a new last item of a growing array. */
#define APPEND(items, count) (memory_need(ARRAY_RESERVE(items, count)), &(items)[(count)++])

/*
 * The set's one structure that is like this one in its fields before "rest", which have no padding
 * between them.  A copy is added if there is none.
 */
#define UNIQUE(set, item, rest)                                                                    \
	((__typeof__(item) *)memory_check(                                                         \
		intern_add(set, &(item), offsetof(__typeof__(item), rest), sizeof(item))))

/* One copy of each string, so that equal strings are equal pointers.  They last until exit. */
const char *memory_intern(const char *string);
const char *memory_intern_printf(const char *format, ...) PRINTF_LIKE(1, 2);

/* What text_print() and text_print_with_tabs() would write; interned. */
const char *memory_harmless(const char *text);
const char *memory_harmless_with_tabs(const char *text);

/*
 * What path_expand() makes of a path that the user typed; interned.  Ends the program if it fails.
 */
const char *memory_path(const char *typed);

/* Adds such paths, from a list with commas. */
void memory_add_paths(struct strlist *paths, const char *list);

/* Interns and frees the result of an allocation. */
const char *memory_intern_taken(char *string);

#endif
