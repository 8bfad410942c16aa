/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A hash table with open addressing and linear probing, from a 64-bit key and a 32-bit tag to a
 * 32-bit number above 0.  The number is a count, or a place in the caller's array.  Nothing is
 * ever removed.
 */
#ifndef TALLY_LIBUTIL_BASE_INTMAP_H
#define TALLY_LIBUTIL_BASE_INTMAP_H

struct intmap_slot {
	uint64_t key;
	uint32_t tag;
	uint32_t number; /* 0 in a free slot */
};

/* A zeroed map is empty, and has no slots until it first grows. */
struct intmap {
	struct intmap_slot *slots;
	uint64_t *sums;	   /* a 64-bit sum beside each slot; NULL until intmap_add_sum() */
	uint32_t capacity; /* a power of two */
	uint32_t room;	   /* new keys that may come before it has to grow */
	uint32_t expected; /* the keys that its first slots are to have room for */
	unsigned shift;
};

static inline uint32_t intmap_home(const struct intmap *m, uint64_t key, uint32_t tag)
{
	uint64_t x = (key ^ (uint64_t)tag << 32) * UINT64_C(0x9e3779b97f4a7c15);

	return (uint32_t)((x ^ x >> 32) * UINT64_C(0xd6e8feb86659fd93) >> m->shift);
}

/* The key's first slot whose number is at most "most", or else a free one.  The map has slots. */
static inline struct intmap_slot *intmap_probe(const struct intmap *m, uint64_t key, uint32_t tag,
					       uint32_t most)
{
	for (uint32_t i = intmap_home(m, key, tag);; i = (i + 1) & (m->capacity - 1)) {
		struct intmap_slot *slot = &m->slots[i];

		if (!slot->number || (slot->key == key && slot->tag == tag && slot->number <= most))
			return slot;
	}
}

/* The key's number, or 0. */
static inline uint32_t intmap_find(const struct intmap *m, uint64_t key, uint32_t tag)
{
	return m->slots ? intmap_probe(m, key, tag, UINT32_MAX)->number : 0;
}

/*
 * Adds a count above 0, in a map that has slots.  A count that would overflow takes a second slot.
 * Returns the slot, or NULL if the map has to grow first.
 */
static inline struct intmap_slot *intmap_count(struct intmap *m, uint64_t key, uint32_t tag,
					       uint32_t count)
{
	struct intmap_slot *slot = intmap_probe(m, key, tag, UINT32_MAX - count);

	if (slot->number) {
		slot->number += count;
		return slot;
	}
	if (unlikely(!m->room))
		return NULL;
	m->room--;
	*slot = (struct intmap_slot){ key, tag, count };
	return slot;
}

static inline uint32_t intmap_size(const struct intmap *m)
{
	return m->capacity / 4 * 3 - m->room;
}

static inline size_t intmap_bytes(const struct intmap *m)
{
	return m->capacity * (sizeof(*m->slots) + (m->sums ? sizeof(*m->sums) : 0));
}

/* The key's number, which is "fresh" if it had none.  Grows as needed; 0 if memory runs out. */
uint32_t intmap_number(struct intmap *m, uint64_t key, uint32_t tag, uint32_t fresh);

/* These return false, and change nothing, when memory runs out. */
bool intmap_add_sum(struct intmap *m, const struct intmap_slot *slot, uint64_t amount);
bool intmap_reserve_sums(struct intmap *m); /* after which that cannot fail */
bool intmap_grow(struct intmap *m);

size_t intmap_growth(const struct intmap *m); /* about the bytes that growing would add */

/* Empties it.  Its next slots will have room for as many keys as it had. */
void intmap_free(struct intmap *m);

#endif
