/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A chained hash table whose nodes live inside their owners.  It grows and shrinks with its
 * contents, so that a lookup visits about one node whatever the table has held before.
 *
 * A zeroed table is empty.  No operation fails: without memory the chains only get longer.
 * Callers pass a well-mixed hash of the whole key, and compare the keys themselves.
 */
#ifndef TALLY_LIBUTIL_BASE_HTABLE_H
#define TALLY_LIBUTIL_BASE_HTABLE_H

struct hnode {
	struct hnode *next;
	uint32_t hash;
};

struct htable {
	struct hnode **buckets; /* NULL while "lone" is the only bucket */
	struct hnode *lone;
	uint32_t mask;
	uint32_t count;
};

static inline struct hnode *htable_chain(const struct htable *table, uint64_t hash)
{
	return table->buckets ? table->buckets[hash & table->mask] : table->lone;
}

/* Visits the nodes that may have this hash. */
#define htable_for_each_match(node, table, hash)                                                   \
	for (struct hnode *node = htable_chain(table, hash); node; node = node->next)

/* Visits every node.  The body must not insert or remove. */
#define htable_for_each(node, table)                                                               \
	for (struct hnode *node = htable_next(table, NULL); node; node = htable_next(table, node))

void htable_insert(struct htable *table, struct hnode *node, uint64_t hash);
void htable_remove(struct htable *table, struct hnode *node);
struct hnode *htable_next(const struct htable *table, const struct hnode *node);

/* Empties the table, passing each node to release() unless that is NULL. */
void htable_clear(struct htable *table, void (*release)(struct hnode *));

/* The release function for owners that come from malloc() and begin with their node. */
void htable_free_node(struct hnode *node);

#endif
