/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/numbering.h"

#include "report/base/memory.h"

struct numbered {
	struct hnode node;
	const void *thing;
	uint64_t detail, number;
};

bool numbering_add(struct numbering *n, const void *thing, uint64_t detail, uint64_t *number)
{
	uint64_t hash = hash_mix(hash_mix((uintptr_t)thing) + detail);
	struct numbered *entry;

	htable_for_each_match(node, &n->table, hash) {
		entry = container_of(node, struct numbered, node);
		*number = entry->number;
		if (entry->thing == thing && entry->detail == detail)
			return false;
	}
	*number = n->table.count + 1;
	entry = memory_lasting(sizeof(*entry));
	*entry = (struct numbered){ .thing = thing, .detail = detail, .number = *number };
	htable_insert(&n->table, &entry->node, hash);
	return true;
}

void numbering_free(struct numbering *n)
{
	htable_clear(&n->table, NULL);
}
