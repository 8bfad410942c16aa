/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/paths.h"

#include "report/base/memory.h"

static bool has_name(const struct intern_set *paths, const char *name)
{
	return intern_find(paths, &name, sizeof(name));
}

static void add_name(struct intern_set *paths, const char *name)
{
	memory_check(intern_add(paths, &name, sizeof(name), sizeof(name)));
}

void paths_collect(struct intern_set *paths, const struct profile *p)
{
	htable_for_each(node, &p->images)
		add_name(paths, container_of(node, struct image, node)->name);
	for (size_t i = 0; i < p->sample_count; i++)
		add_name(paths, p->samples[i].context->app);
}

static bool starts_component(const char *path, size_t at)
{
	return !at || path[at - 1] == '/';
}

/* How many components two paths have in common, from their ends. */
static size_t common_tail(const char *a, const char *b)
{
	size_t i = strlen(a), j = strlen(b), count = 0;

	while (i && j && a[--i] == b[--j])
		count += a[i] != '/' && starts_component(a, i) && starts_component(b, j);
	return count;
}

static size_t depth_of(const char *path)
{
	return common_tail(path, path);
}

/*
 * Of the paths that one side has and the other lacks, the one that ends most like "name".  Of
 * several, it is the shallowest: old/a.py ends as much like new/sub/a.py as like new/a.py.  NULL if
 * that leaves a tie, or if none has the base name.
 */
static const char *most_like(const struct intern_set *side, const struct intern_set *other,
			     const char *name)
{
	size_t best_tail = 0, best_depth = 0;
	const char *best = NULL;

	for (size_t i = 0; i < intern_count(side); i++) {
		const char *path = *(const char **)intern_item(side, i);
		size_t tail = common_tail(path, name), depth = tail ? depth_of(path) : 0;
		int order =
			tail != best_tail ? COMPARE(tail, best_tail) : COMPARE(best_depth, depth);

		if (!tail || order < 0 || has_name(other, path))
			continue;
		best = order > 0 ? path : NULL;
		best_tail = tail;
		best_depth = depth;
	}
	return best;
}

const char *paths_pair(const struct intern_set *fresh, const struct intern_set *old,
		       const char *name)
{
	const char *match = has_name(fresh, name) ? NULL : most_like(fresh, old, name);

	return match && most_like(old, fresh, match) == name ? match : name;
}
