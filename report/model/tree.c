/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/tree.h"

#include "libutil/os/path.h"
#include "report/base/memory.h"
#include "report/model/rows.h"

/* Where a leaf's samples are being added. */
struct descent {
	struct tree *tree;
	struct tree_node *at;
	unsigned side;
	uint64_t count;
};

int tree_check(const struct profile *p, struct errmsg *err)
{
	for (size_t i = 1; i < p->class_count; i++)
		if (p->classes[i]->event != p->classes[0]->event)
			return errmsg_set(err, -EINVAL,
					  "the samples are of several events, which do not add up; "
					  "select one, as in event:%s",
					  p->classes[0]->event->spec.name);
	return 0;
}

/* Two builds of a program are often in two folders. */
bool tree_is_same_image(const struct function *a, const struct function *b)
{
	return !a || !b ? a == b
			: a->image == b->image ||
				  strcmp(path_base(a->image->name), path_base(b->image->name)) == 0;
}

static void descend(struct descent *d, const char *name, const struct function *function)
{
	uint64_t hash = hash_mix(3 * (uintptr_t)d->at + (uintptr_t)name);
	struct tree_node *child = NULL;

	htable_for_each_match(node, &d->tree->table, hash) {
		struct tree_node *n = container_of(node, struct tree_node, node);

		if (n->parent == d->at && n->name == name &&
		    tree_is_same_image(n->function, function))
			child = n;
	}
	if (!child) {
		child = memory_lasting(sizeof(*child));
		*child = (struct tree_node){ .parent = d->at, .name = name, .function = function };
		*APPEND(d->at->children, d->at->child_count) = child;
		htable_insert(&d->tree->table, &child->node, hash);
	}
	child->total[d->side] += d->count;
	d->at = child;
}

static const char *short_name(const char *path)
{
	return memory_intern(rows_short_name(path));
}

/* The kernel stands in for the program of a kernel thread, and of one in the middle of an exec. */
static bool has_several_programs(const struct profile *p)
{
	const char *first = NULL;

	for (const struct leaf *leaf = p->leaves; leaf < p->leaves + p->leaf_count; leaf++) {
		if (!rows_is_dependent(leaf) && leaf->image->recorded.kind != DB_IMAGE_FILE)
			continue;
		if (first && leaf->app != first)
			return p->facts.by_app;
		first = leaf->app;
	}
	return false;
}

static bool has_several_threads(const struct profile *p)
{
	for (size_t i = 1; !p->baseline && i < p->class_count; i++)
		if (p->classes[i]->tid != p->classes[0]->tid)
			return true;
	return false;
}

static int compare_names(const void *left, const void *right)
{
	const struct tree_node *a = *(struct tree_node *const *)left,
			       *b = *(struct tree_node *const *)right;
	int order = strcmp(a->name, b->name);

	if (order || !a->function || !b->function)
		return order ? order : COMPARE(!a->function, !b->function);
	return strcmp(a->function->image->name, b->function->image->name);
}

static int compare_totals(const void *left, const void *right)
{
	uint64_t a = (*(struct tree_node *const *)left)->total[TREE_NEW],
		 b = (*(struct tree_node *const *)right)->total[TREE_NEW];

	return a != b ? COMPARE(b, a) : compare_names(left, right);
}

static void sort_children(struct tree *t, int (*compare)(const void *, const void *))
{
	array_sort(t->root.children, t->root.child_count, sizeof(struct tree_node *), compare);
	htable_for_each(node, &t->table) {
		struct tree_node *n = container_of(node, struct tree_node, node);

		if (n->child_count > 1)
			array_sort(n->children, n->child_count, sizeof(struct tree_node *),
				   compare);
	}
}

static void descend_steps(struct descent *d, enum tree_shape shape, const char *mark)
{
	const struct stack *s = &d->tree->stack;

	if (s->cut_short && shape == TREE_TOP_DOWN)
		descend(d, mark, NULL);
	for (size_t i = 0; i < s->depth; i++) {
		const struct function *f =
			s->steps[shape == TREE_TOP_DOWN ? s->depth - 1 - i : i].function;

		descend(d, f->name, f);
	}
	if (s->cut_short && shape == TREE_BOTTOM_UP)
		descend(d, mark, NULL);
}

void tree_build(struct tree *t, const struct profile *p, enum tree_shape shape,
		enum demangle_mode demangle)
{
	bool down = shape == TREE_TOP_DOWN, flat = !p->facts.has_stacks;
	bool programs = down && (flat || has_several_programs(p));
	bool threads = down && has_several_threads(p);
	const char *mark = memory_intern(STACK_CUT_SHORT);

	*t = (struct tree){ .root.name = memory_intern("all"),
			    .stack = { .profile = p, .demangle = demangle } };
	for (const struct leaf *leaf = p->leaves; leaf < p->leaves + p->leaf_count; leaf++) {
		struct descent d = { t, &t->root, leaf->class->index >= p->class_count,
				     leaf->count };

		if (!leaf->count)
			continue;
		t->root.total[d.side] += leaf->count;
		stack_expand(&t->stack, leaf);
		t->stack.cut_short |= !flat && !leaf->caller;
		if (down && leaf->class->origin)
			descend(&d, leaf->class->origin->host, NULL);
		if (programs)
			descend(&d, short_name(leaf->app), NULL);
		if (threads)
			descend(&d,
				memory_intern_printf("%s-%" PRIu32, leaf->thread, leaf->class->tid),
				NULL);
		if (down && flat && rows_is_dependent(leaf))
			descend(&d, short_name(leaf->image->name), NULL);
		descend_steps(&d, shape, mark);
		d.at->self[d.side] += leaf->count;
	}
	sort_children(t, compare_names);
}

void tree_sort_by_total(struct tree *t)
{
	sort_children(t, compare_totals);
}

static void free_node(struct hnode *node)
{
	free(container_of(node, struct tree_node, node)->children);
}

void tree_free(struct tree *t)
{
	htable_clear(&t->table, free_node);
	free(t->root.children);
	stack_free(&t->stack);
}
