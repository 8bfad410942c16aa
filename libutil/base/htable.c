/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/base/htable.h"

#define MIN_BUCKETS 16U

static struct hnode **bucket_of(struct htable *table, uint32_t hash)
{
	return table->buckets ? &table->buckets[hash & table->mask] : &table->lone;
}

static void link_node(struct htable *table, struct hnode *node)
{
	struct hnode **bucket = bucket_of(table, node->hash);

	node->next = *bucket;
	*bucket = node;
}

static void resize(struct htable *table, uint32_t buckets)
{
	struct htable fresh = { .mask = buckets - 1, .count = table->count };

	fresh.buckets = calloc(buckets, sizeof(struct hnode *));
	if (!fresh.buckets)
		return;
	for (struct hnode *node = htable_next(table, NULL), *next; node; node = next) {
		next = htable_next(table, node);
		link_node(&fresh, node);
	}
	free(table->buckets);
	*table = fresh;
}

void htable_insert(struct htable *table, struct hnode *node, uint64_t hash)
{
	if (table->count > table->mask)
		resize(table, MAX(MIN_BUCKETS, 2 * (table->mask + 1)));
	node->hash = (uint32_t)hash;
	link_node(table, node);
	table->count++;
}

void htable_remove(struct htable *table, struct hnode *node)
{
	struct hnode **link = bucket_of(table, node->hash);

	while (*link != node) {
		assert(*link);
		link = &(*link)->next;
	}
	*link = node->next;
	if (--table->count < table->mask / 8 && table->mask >= MIN_BUCKETS)
		resize(table, (table->mask + 1) / 2);
}

struct hnode *htable_next(const struct htable *table, const struct hnode *node)
{
	if (node && node->next)
		return node->next;
	for (size_t i = node ? (node->hash & table->mask) + 1 : 0; i <= table->mask; i++)
		if (htable_chain(table, i))
			return htable_chain(table, i);
	return NULL;
}

void htable_clear(struct htable *table, void (*release)(struct hnode *))
{
	for (struct hnode *node = htable_next(table, NULL), *next; release && node; node = next) {
		next = htable_next(table, node);
		release(node);
	}
	free(table->buckets);
	*table = (struct htable){ 0 };
}

void htable_free_node(struct hnode *node)
{
	free(node);
}
