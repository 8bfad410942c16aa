/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lists of strings.  A zeroed list is empty, and a list owns its strings. */
#ifndef TALLY_LIBUTIL_BASE_STRLIST_H
#define TALLY_LIBUTIL_BASE_STRLIST_H

#include "libutil/base/buf.h"

struct strlist {
	char **items;
	size_t count;
};

/* These return false when memory runs out.  strlist_take() frees the item if so. */
bool strlist_add(struct strlist *list, const char *item);
bool strlist_take(struct strlist *list, char *item);

/* Adds the non-empty items of a comma-separated list, in which "\," stands for a comma. */
bool strlist_split(struct strlist *list, const char *text);

/* The reverse of strlist_split(). */
void strlist_join(const struct strlist *list, struct buf *out);

bool strlist_has(const struct strlist *list, const char *item);
void strlist_sort(struct strlist *list);
void strlist_free(struct strlist *list);

#endif
