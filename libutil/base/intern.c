/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/base/intern.h"

/* The allocator's header, a place among the items, and two slots of the index. */
#define OVERHEAD (2 * sizeof(void *) + 2 * sizeof(struct intmap_slot))

struct interned {
	uint32_t number, key_size;
	uint64_t data[];
};

/* If it finds none, leaves the first rank that is free. */
static void *find(const struct intern_set *set, const void *key, size_t size, uint64_t hash,
		  uint32_t *rank)
{
	uint32_t number;

	for (*rank = 0; (number = intmap_find(&set->index, hash, *rank)); ++*rank) {
		struct interned *entry = set->items[number - 1];

		if (entry->key_size == size && memcmp(entry->data, key, size) == 0)
			return entry->data;
	}
	return NULL;
}

void *intern_find(const struct intern_set *set, const void *key, size_t key_size)
{
	uint32_t rank;

	return find(set, key, key_size, hash_bytes(0, key, key_size), &rank);
}

void *intern_add(struct intern_set *set, const void *item, size_t key_size, size_t size)
{
	uint64_t hash = hash_bytes(0, item, key_size);
	uint32_t number = intern_count(set), rank;
	void *found = find(set, item, key_size, hash, &rank);
	struct interned *entry;

	assert(key_size <= size);
	if (found || !ARRAY_RESERVE(set->items, number) || !(entry = malloc(sizeof(*entry) + size)))
		return found;
	if (!intmap_number(&set->index, hash, rank, number + 1)) {
		free(entry);
		return NULL;
	}
	*entry = (struct interned){ number, (uint32_t)key_size };
	set->items[number] = entry;
	set->bytes += sizeof(*entry) + size + OVERHEAD;
	return memcpy(entry->data, item, size);
}

int intern_buf(struct intern_set *set, struct buf *key)
{
	const void *item = key->failed ? NULL : intern_add(set, key->data, key->size, key->size);

	buf_clear(key);
	return item ? (int)intern_number(item) : -1;
}

uint32_t intern_number(const void *item)
{
	return container_of((uintptr_t)item, struct interned, data)->number;
}

void *intern_item(const struct intern_set *set, size_t number)
{
	assert(number < intern_count(set));
	return set->items[number]->data;
}

struct cursor intern_key(const struct intern_set *set, size_t number)
{
	const void *key = intern_item(set, number);

	return cursor_over(key, set->items[number]->key_size);
}

void intern_clear(struct intern_set *set)
{
	for (uint32_t i = 0; i < intern_count(set); i++)
		free(set->items[i]);
	intmap_free(&set->index);
	free(set->items);
	*set = (struct intern_set){ 0 };
}
