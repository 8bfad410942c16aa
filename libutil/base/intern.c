/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/base/intern.h"

/* The allocator's header, and a place in each of the two indexes. */
#define OVERHEAD (4 * sizeof(void *))

struct interned {
	struct hnode node;
	uint32_t number, key_size;
	uint64_t data[];
};

static void *find(const struct intern_set *set, const void *key, size_t size, uint64_t hash)
{
	htable_for_each_match(node, &set->table, hash) {
		struct interned *entry = container_of(node, struct interned, node);

		if (entry->key_size == size && memcmp(entry->data, key, size) == 0)
			return entry->data;
	}
	return NULL;
}

void *intern_find(const struct intern_set *set, const void *key, size_t key_size)
{
	return find(set, key, key_size, hash_bytes(0, key, key_size));
}

void *intern_add(struct intern_set *set, const void *item, size_t key_size, size_t size)
{
	uint64_t hash = hash_bytes(0, item, key_size);
	void *found = find(set, item, key_size, hash);
	struct interned *entry;

	assert(key_size <= size);
	if (found || !ARRAY_RESERVE(set->items, intern_count(set)) ||
	    !(entry = malloc(sizeof(*entry) + size)))
		return found;
	entry->number = intern_count(set);
	entry->key_size = (uint32_t)key_size;
	set->items[entry->number] = entry;
	set->bytes += sizeof(*entry) + size + OVERHEAD;
	htable_insert(&set->table, &entry->node, hash);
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
	htable_clear(&set->table, htable_free_node);
	free(set->items);
	*set = (struct intern_set){ 0 };
}
