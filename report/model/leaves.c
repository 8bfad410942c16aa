/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/leaves.h"

#include <stdlib.h>

#include "report/base/memory.h"
#include "report/base/sort.h"

/* The leaves of one function.  There are far fewer of these to compare. */
struct cluster {
	struct hnode node;
	const struct leaf *first;
	uint64_t lowest_address;
	uint64_t rank;
	bool only_stacks_differ;
};

struct clusters {
	struct htable table;
	struct cluster *items; /* with room for one to each leaf */
	struct cluster *latest;
};

static bool holds(const struct cluster *cluster, const struct leaf *leaf)
{
	return cluster->first->symbol == leaf->symbol && cluster->first->image == leaf->image &&
	       cluster->first->app == leaf->app;
}

static struct cluster *find_cluster(struct clusters *c, const struct leaf *leaf)
{
	uint64_t hash = hash_mix((uintptr_t)leaf->symbol + (uintptr_t)leaf->image +
				 3 * (uintptr_t)leaf->app);
	struct cluster *added = &c->items[c->table.count];

	htable_for_each_match(node, &c->table, hash)
		if (holds(container_of(node, struct cluster, node), leaf))
			return container_of(node, struct cluster, node);
	*added = (struct cluster){ .first = leaf,
				   .lowest_address = leaf->address,
				   .only_stacks_differ = true };
	htable_insert(&c->table, &added->node, hash);
	return added;
}

static struct cluster *cluster_of(struct clusters *c, const struct leaf *leaf)
{
	if (!c->latest || !holds(c->latest, leaf))
		c->latest = find_cluster(c, leaf);
	return c->latest;
}

static int compare_clusters(const void *left, const void *right)
{
	return profile_compare_leaves((*(struct cluster *const *)left)->first,
				      (*(struct cluster *const *)right)->first);
}

static void rank_clusters(struct clusters *c)
{
	struct cluster **order = memory_zeroed(c->table.count, sizeof(struct cluster *));

	for (size_t i = 0; i < c->table.count; i++)
		order[i] = &c->items[i];
	array_sort(order, c->table.count, sizeof(struct cluster *), compare_clusters);
	for (size_t i = 0; i < c->table.count; i++)
		order[i]->rank = i;
	free(order);
}

static uint64_t key_of(void *clusters, const void *item)
{
	const struct leaf *leaf = item;
	const struct cluster *cluster = cluster_of(clusters, leaf);
	uint64_t place = leaf->address - cluster->lowest_address;

	if (cluster->only_stacks_differ && leaf->caller)
		place = leaf->caller->serial;
	return cluster->rank << 32 | MIN(place, UINT32_MAX);
}

void leaves_sort(struct leaf *leaves, size_t count)
{
	struct clusters c = { .items = memory_check(malloc((count + 1) * sizeof(*c.items))) };

	for (size_t i = 0; i < count; i++) {
		const struct leaf *leaf = &leaves[i];
		struct cluster *cluster = cluster_of(&c, leaf);

		cluster->lowest_address = MIN(cluster->lowest_address, leaf->address);
		cluster->only_stacks_differ &= leaf->address == cluster->first->address &&
					       leaf->class == cluster->first->class &&
					       leaf->thread == cluster->first->thread &&
					       leaf->interval == cluster->first->interval;
	}
	rank_clusters(&c);
	sort_by_key(leaves, count, sizeof(*leaves), key_of, &c, profile_compare_leaves);
	htable_clear(&c.table, NULL);
	free(c.items);
}
