/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/tree.h"

#include "report/base/memory.h"
#include "report/model/rows.h"

struct tree_path {
	uint32_t at, size : 31, side : 1;
	uint64_t count;
};

struct label {
	const char *name;
	const char *file; /* from stack_function_file() */
	const struct function *function;
};

int tree_check(const struct profile *p, struct errmsg *err)
{
	for (size_t i = 1; i < p->set_count; i++)
		if (p->sets[i]->event != p->sets[0]->event)
			return errmsg_set(err, -EINVAL,
					  "the samples are of several events, which do not add up; "
					  "select one, as in event:%s",
					  p->sets[0]->event->spec.name);
	return 0;
}

/* What tells a node from its siblings, as a number from 0 up.  The function may be NULL. */
static uint32_t label_of(struct tree *t, const char *name, const struct function *function)
{
	struct label key = { name, function ? stack_function_file(function) : NULL, function };

	return intern_number(UNIQUE(&t->labels, key, function));
}

static void add_heading(struct tree *t, const char *name)
{
	buf_add_varint(&t->bytes, label_of(t, memory_intern(name), NULL));
}

const char *tree_heading(const struct db_context *attributes, unsigned attribute)
{
	struct db_value value = db_context_get(attributes, attribute);

	if (!value.is_present)
		return memory_intern(DB_UNKNOWN);
	return value.text ? memory_intern(value.text)
			  : memory_intern_printf("%s:%" PRIu64, db_attributes[attribute].name,
						 value.number);
}

static void add_steps(struct tree *t, bool down)
{
	const struct stack *s = &t->stack;

	if (s->cut_short && down)
		add_heading(t, STACK_CUT_SHORT);
	for (size_t i = 0; i < s->depth; i++) {
		struct function *f = s->steps[down ? s->depth - 1 - i : i].function;

		f->label = f->label ? f->label : 1 + label_of(t, f->name, f);
		buf_add_varint(&t->bytes, f->label - 1);
	}
	if (s->cut_short && !down)
		add_heading(t, STACK_CUT_SHORT);
}

/* The kernel stands in for the program of a kernel thread, and of one in the middle of an exec. */
bool tree_has_several_programs(const struct profile *p)
{
	const char *first = NULL;

	for (const struct sample *sample = p->samples; sample < p->samples + p->sample_count;
	     sample++) {
		if (!rows_is_dependent(sample) && sample->at->image->recorded.kind != DB_IMAGE_FILE)
			continue;
		if (first && sample->context->app != first)
			return p->meta.by_app;
		first = sample->context->app;
	}
	return false;
}

static bool has_several_threads(const struct profile *p)
{
	for (size_t i = 1; !p->baseline && i < p->set_count; i++)
		if (p->sets[i]->attributes->tid != p->sets[0]->attributes->tid)
			return true;
	return false;
}

/* Compaction merges the threads that have exited, and leaves them no number. */
static const char *thread_heading(const struct db_context *attributes)
{
	if (attributes->tid == DB_NONE)
		return memory_intern("others");
	return memory_intern_printf("%s-%" PRIu32, attributes->thread, attributes->tid);
}

static int compare_names(const void *left, const void *right)
{
	const struct tree_node *a = left, *b = right;
	int order = strcmp(a->name, b->name);

	if (order || !a->function || !b->function)
		return order ? order : COMPARE(!a->function, !b->function);
	return strcmp(a->function->image->name, b->function->image->name);
}

static int compare_totals(const void *left, const void *right)
{
	uint64_t a = ((const struct tree_node *)left)->total[TREE_NEW],
		 b = ((const struct tree_node *)right)->total[TREE_NEW];

	return a != b ? COMPARE(b, a) : compare_names(left, right);
}

static int compare_paths(const void *left, const void *right, void *bytes)
{
	const struct tree_path *a = left, *b = right;
	int order = memcmp((char *)bytes + a->at, (char *)bytes + b->at, MIN(a->size, b->size));

	return order ? order : COMPARE(a->size, b->size);
}

void tree_build(struct tree *t, const struct profile *p, enum tree_shape shape,
		enum demangle_mode demangle, const struct grouping *by)
{
	bool down = shape == TREE_TOP_DOWN, flat = !p->meta.has_stacks;
	bool programs =
		down && !p->compares_time && (flat || (!by->count && tree_has_several_programs(p)));
	bool threads = down && !by->count && has_several_threads(p);
	size_t count = 0;

	*t = (struct tree){ .root.name = memory_intern("all"),
			    .paths = memory_zeroed(p->sample_count, sizeof(*t->paths)),
			    .stack = { .profile = p, .demangle = demangle } };
	for (const struct sample *sample = p->samples; sample < p->samples + p->sample_count;
	     sample++) {
		const struct context *context = sample->context;
		size_t at = t->bytes.size;

		if (!sample->count)
			continue;
		stack_expand(&t->stack, sample);
		t->stack.cut_short |= !flat && !sample->caller;
		if (down && context->set->origin)
			add_heading(t, context->set->origin->host);
		for (size_t i = 0; i < by->count; i++)
			add_heading(t, tree_heading(context->attributes, by->attributes[i]));
		if (programs)
			add_heading(t, rows_short_name(context->app));
		if (threads)
			add_heading(t, thread_heading(context->attributes));
		if (programs && flat && rows_is_dependent(sample))
			add_heading(t, rows_short_name(sample->at->image->name));
		add_steps(t, down);
		memory_need(!t->bytes.failed && t->bytes.size <= INT32_MAX);
		t->paths[count++] =
			(struct tree_path){ (uint32_t)at, (t->bytes.size - at) & INT32_MAX,
					    profile_is_old(p, sample), sample->count };
		t->root.total[profile_is_old(p, sample)] += sample->count;
	}
	qsort_r(t->paths, count, sizeof(*t->paths), compare_paths, t->bytes.data);
	t->root.first = t->paths;
	t->root.end = t->paths + count;
}

size_t tree_children(const struct tree *t, const struct tree_node *parent, bool by_total,
		     struct tree_node **children)
{
	struct tree_node *child = NULL;
	uint64_t last = UINT64_MAX;
	size_t count = 0;

	*children = NULL;
	for (const struct tree_path *path = parent->first; path < parent->end; path++) {
		struct cursor rest = cursor_over(t->bytes.data + path->at + parent->prefix_size,
						 path->size - parent->prefix_size);
		uint64_t number;

		if (!rest.left)
			continue;
		if ((number = cursor_varint(&rest)) != last || !child) {
			const struct label *label =
				intern_item(&t->labels, (size_t)(last = number));

			child = APPEND(*children, count);
			*child = (struct tree_node){ .first = path,
						     .prefix_size = path->size - rest.left,
						     .name = label->name,
						     .function = label->function };
		}
		child->end = path + 1;
		child->total[path->side] += path->count;
		child->self[path->side] += rest.left ? 0 : path->count;
	}
	array_sort(*children, count, sizeof(**children), by_total ? compare_totals : compare_names);
	return count;
}

void tree_free(struct tree *t)
{
	intern_clear(&t->labels);
	buf_free(&t->bytes);
	free(t->paths);
	stack_free(&t->stack);
}
