/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/count/owners.h"

#include <stdlib.h>
#include <string.h>

/* The allocator's header, and a place in each of the two indexes. */
#define OVERHEAD (4 * sizeof(void *))

struct owner {
	struct hnode node;
	uint32_t number, size;
	uint8_t encoded[];
};

int owners_number(struct owners *owners, const struct db_owner *wanted, bool may_add)
{
	buf_clear(&owners->scratch);
	db_owner_encode(wanted, &owners->scratch);
	return owners_number_of(owners, &owners->scratch,
				may_add && owners->table.count < OWNERS_MAX);
}

int owners_number_of(struct owners *owners, const struct buf *key, bool may_add)
{
	uint32_t number = owners->table.count;
	struct owner *owner;
	uint64_t hash;

	if (key->failed)
		return -1;
	hash = hash_bytes(0, key->data, key->size);
	htable_for_each_match(node, &owners->table, hash) {
		owner = container_of(node, struct owner, node);
		if (owner->size == key->size && memcmp(owner->encoded, key->data, key->size) == 0)
			return (int)owner->number;
	}
	if (!may_add || !ARRAY_RESERVE(owners->by_number, number))
		return -1;
	owner = malloc(sizeof(*owner) + key->size);
	if (!owner)
		return -1;
	owner->number = number;
	owner->size = (uint32_t)key->size;
	memcpy(owner->encoded, key->data, key->size);
	owners->by_number[number] = owner;
	owners->bytes += sizeof(*owner) + key->size + OVERHEAD;
	htable_insert(&owners->table, &owner->node, hash);
	return (int)number;
}

struct cursor owners_encoded(const struct owners *owners, unsigned number)
{
	return cursor_over(owners->by_number[number]->encoded, owners->by_number[number]->size);
}

void owners_clear(struct owners *owners)
{
	htable_clear(&owners->table, htable_free_node);
	free(owners->by_number);
	buf_free(&owners->scratch);
	*owners = (struct owners){ 0 };
}
