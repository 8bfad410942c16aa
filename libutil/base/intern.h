/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Interning: a set keeps one copy of each key, and numbers them from 0 as they come.  A key is any
 * bytes, and may be the start of a larger item.  Items never move.  A zeroed set is empty.
 */
#ifndef TALLY_LIBUTIL_BASE_INTERN_H
#define TALLY_LIBUTIL_BASE_INTERN_H

#include "libutil/base/intmap.h"

struct intern_set {
	/* From a key's hash, and its rank among equal hashes, to its number plus 1. */
	struct intmap index;
	struct interned **items;
	size_t bytes; /* about what it takes */
};

/* The item that starts with this key, or NULL. */
void *intern_find(const struct intern_set *set, const void *key, size_t key_size);

/* The same, but adds a copy of the whole item if it is new.  NULL when memory runs out. */
void *intern_add(struct intern_set *set, const void *item, size_t key_size, size_t size);

/* The number of the buffer's contents, which are added if new; or -1.  Empties the buffer. */
int intern_buf(struct intern_set *set, struct buf *key);

uint32_t intern_number(const void *item);
void *intern_item(const struct intern_set *set, size_t number);
struct cursor intern_key(const struct intern_set *set, size_t number);
void intern_clear(struct intern_set *set);

static inline uint32_t intern_count(const struct intern_set *set)
{
	return intmap_size(&set->index);
}

#endif
