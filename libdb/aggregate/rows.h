/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One image's counts in memory: an open-addressed table keyed by context and offset. */
#ifndef TALLY_LIBDB_AGGREGATE_ROWS_H
#define TALLY_LIBDB_AGGREGATE_ROWS_H

#include "libdb/format/counts.h"

struct row {
	uint64_t offset;
	uint32_t context;
	uint32_t count; /* 0 in a free slot.  When one is full, the key takes a second slot. */
};

/* A zeroed table has no slots, and needs rows_grow() before anything else. */
struct rows {
	struct row *slots;
	uint32_t capacity; /* a power of two */
	uint32_t room;	   /* new keys that may come before it has to grow */
	uint32_t expected; /* keys, while it has no slots */
	unsigned shift;
};

static inline uint32_t rows_home(const struct rows *rows, uint32_t context, uint64_t offset)
{
	uint64_t x = (offset ^ (uint64_t)context << 32) * UINT64_C(0x9e3779b97f4a7c15);

	return (uint32_t)((x ^ x >> 32) * UINT64_C(0xd6e8feb86659fd93) >> rows->shift);
}

/* False if the key is new and there is no room for it.  count must not be 0. */
static inline bool rows_add(struct rows *rows, uint32_t context, uint64_t offset, uint32_t count)
{
	for (uint32_t i = rows_home(rows, context, offset);; i = (i + 1) & (rows->capacity - 1)) {
		struct row *row = &rows->slots[i];

		if (!row->count) {
			if (unlikely(!rows->room))
				return false;
			rows->room--;
			*row = (struct row){ offset, context, count };
			return true;
		}
		if (row->offset == offset && row->context == context &&
		    row->count <= UINT32_MAX - count) {
			row->count += count;
			return true;
		}
	}
}

static inline size_t rows_bytes(const struct rows *rows)
{
	return rows->capacity * sizeof(struct row);
}

/* Brings the table into the cache. */
void rows_warm(const struct rows *rows);

/* Doubles the table.  False, leaving it as it was, when memory runs out. */
bool rows_grow(struct rows *rows);
size_t rows_growth(const struct rows *rows); /* the bytes that this would add */

/* An empty table that will start at the size that this one came to. */
struct rows rows_successor(const struct rows *rows);

typedef struct db_group context_describer(const void *state, uint32_t context);

/* Adds the payload of a block of counts, but for its stamp. */
void rows_encode(const struct rows *rows, context_describer *describe, const void *state,
		 struct buf *out);

/* Adds the keys in use, and the slots visited in finding each of them once. */
void rows_measure(const struct rows *rows, size_t *keys, size_t *probes);

void rows_free(struct rows *rows);

#endif
