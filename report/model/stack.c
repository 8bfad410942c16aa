/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/stack.h"

#include "libutil/os/path.h"
#include "report/base/memory.h"
#include "report/model/resolve.h"

static const char *name_of(const struct stack *s, const struct site *site)
{
	const char *image = site->image->name;

	if (site->symbol)
		return memory_intern(demangle(site->symbol->name, s->demangle));
	if (*image == '[')
		return image;
	return memory_intern_printf("[%s]", *image == '/' ? path_base(image) : image);
}

static struct function *function_at(struct stack *s, const struct site *site, const char *app)
{
	uint64_t hash =
		hash_mix((uintptr_t)site->symbol + (uintptr_t)site->image + 3 * (uintptr_t)app);
	struct function *function;

	htable_for_each_match(node, &s->table, hash) {
		function = container_of(node, struct function, node);
		if (function->symbol == site->symbol && function->image == site->image &&
		    function->app == app)
			return function;
	}
	function = memory_lasting(sizeof(*function));
	*function = (struct function){ .image = site->image,
				       .symbol = site->symbol,
				       .app = app,
				       .name = name_of(s, site),
				       .index = s->function_count };
	htable_insert(&s->table, &function->node, hash);
	return *APPEND(s->functions, s->function_count) = function;
}

static void add_steps(struct stack *s, struct site *site, const char *app)
{
	for (; site; site = site->outer) {
		const char *owner = app ? app : site->image->name;

		if (site->found_by != s->serial || site->function->app != owner)
			site->function = function_at(s, site, owner);
		site->found_by = s->serial;
		if (s->depth == s->room) {
			s->room = 2 * s->room + 64;
			s->steps = memory_check(realloc(s->steps, s->room * sizeof(*s->steps)));
		}
		s->steps[s->depth++] = (struct stack_step){ site->function, site->address,
							    site->location, site->outer };
	}
}

void stack_expand(struct stack *s, const struct leaf *leaf)
{
	const char *app = s->by_app && s->profile->facts.by_app ? leaf->app : NULL;
	static unsigned serials;
	const struct frame *frame;

	s->serial = s->serial ? s->serial : ++serials;
	s->depth = 0;
	s->expansions++;
	add_steps(s,
		  &(struct site){ .image = leaf->image,
				  .address = leaf->address,
				  .symbol = leaf->symbol,
				  .location = leaf->location,
				  .outer = leaf->outer },
		  s->by_app ? leaf->app : NULL);
	for (frame = leaf->caller; frame && frame->site; frame = frame->caller)
		add_steps(s, frame->site, app);
	s->cut_short = frame && frame->end != DB_STACK_WHOLE;
}

void stack_free(struct stack *s)
{
	htable_clear(&s->table, NULL);
	free(s->functions);
	free(s->steps);
}

static int compare_classes(const void *left, const void *right)
{
	return COMPARE(((const struct leaf *)left)->class->index,
		       ((const struct leaf *)right)->class->index);
}

void stack_add_totals(struct profile *p)
{
	struct stack s = { .profile = p, .demangle = DEMANGLE_NONE, .by_app = true };
	size_t count = p->leaf_count, known = 0;
	size_t *latest = NULL; /* for each function, the leaf that has its total; or 0 */

	if (p->class_count > 1)
		array_sort(p->leaves, count, sizeof(*p->leaves), compare_classes);
	for (size_t i = 0; i < count; i++) {
		struct leaf leaf = p->leaves[i];

		stack_expand(&s, &leaf);
		for (const struct stack_step *step = s.steps; step < s.steps + s.depth; step++) {
			struct function *f = step->function;

			while (known <= f->index)
				*APPEND(latest, known) = 0;
			if (!latest[f->index] || p->leaves[latest[f->index]].class != leaf.class) {
				latest[f->index] = p->leaf_count;
				*APPEND(p->leaves, p->leaf_count) =
					(struct leaf){ .app = f->app,
						       .image = f->image,
						       .symbol = f->symbol,
						       .address = step->address,
						       .class = leaf.class };
			}
			if (stack_is_first_visit(&s, f))
				p->leaves[latest[f->index]].total += leaf.count;
		}
	}
	free(latest);
	stack_free(&s);
	profile_fold(p);
}

void stack_filter(struct profile *p, const struct strlist *names)
{
	struct stack s = { .profile = p, .demangle = DEMANGLE_NONE };
	size_t kept = 0, judged = 0;
	bool *is_named = NULL;

	for (size_t i = 0; i < p->leaf_count; i++) {
		bool passes = false;

		stack_expand(&s, &p->leaves[i]);
		while (judged < s.function_count) {
			bool named = resolve_is_named_in(names, s.functions[judged]->symbol);

			*APPEND(is_named, judged) = named;
		}
		for (size_t j = 0; j < s.depth; j++)
			passes |= is_named && is_named[s.steps[j].function->index];
		if (passes)
			p->leaves[kept++] = p->leaves[i];
	}
	p->leaf_count = kept;
	free(is_named);
	stack_free(&s);
	profile_fold(p);
}
