/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/base/intmap.h"

#define FIRST_BITS 3

static unsigned next_bits(const struct intmap *m)
{
	unsigned bits = m->slots ? 65 - m->shift : FIRST_BITS;

	while ((1U << bits) / 4 * 3 < m->expected)
		bits++;
	return bits;
}

size_t intmap_growth(const struct intmap *m)
{
	return (sizeof(*m->slots) << next_bits(m)) - m->capacity * sizeof(*m->slots);
}

bool intmap_grow(struct intmap *m)
{
	struct intmap grown = { .capacity = 1U << next_bits(m), .shift = 64 - next_bits(m) };

	grown.room = grown.capacity / 4 * 3 - intmap_size(m);
	grown.slots = calloc(grown.capacity, sizeof(*grown.slots));
	grown.sums = m->sums ? calloc(grown.capacity, sizeof(*grown.sums)) : NULL;
	if (!grown.slots || (m->sums && !grown.sums)) {
		intmap_free(&grown);
		return false;
	}
	for (uint32_t i = 0; m->slots && i < m->capacity; i++) {
		struct intmap_slot *slot;

		if (!m->slots[i].number)
			continue;
		slot = intmap_probe(&grown, m->slots[i].key, m->slots[i].tag, 0);
		*slot = m->slots[i];
		if (m->sums)
			grown.sums[slot - grown.slots] = m->sums[i];
	}
	intmap_free(m);
	*m = grown;
	return true;
}

uint32_t intmap_number(struct intmap *m, uint64_t key, uint32_t tag, uint32_t fresh)
{
	uint32_t number = intmap_find(m, key, tag);

	assert(fresh);
	if (number || (!m->room && !intmap_grow(m)))
		return number;
	return intmap_count(m, key, tag, fresh)->number;
}

bool intmap_reserve_sums(struct intmap *m)
{
	return m->sums || (m->sums = calloc(m->capacity, sizeof(*m->sums)));
}

bool intmap_add_sum(struct intmap *m, const struct intmap_slot *slot, uint64_t amount)
{
	assert(slot >= m->slots && slot < m->slots + m->capacity);
	if (!intmap_reserve_sums(m))
		return false;
	m->sums[slot - m->slots] += amount;
	return true;
}

void intmap_free(struct intmap *m)
{
	free(m->slots);
	free(m->sums);
	*m = (struct intmap){ .expected = intmap_size(m) };
}
