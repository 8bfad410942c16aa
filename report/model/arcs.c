/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/arcs.h"

#include "report/base/memory.h"

static struct arc *arc_for(struct arcs *a, const struct stack_step *callee,
			   struct attribute_set *set, bool by_call_site)
{
	const struct stack_step *call = callee + 1;
	struct arc key = { by_call_site ? call->address : 0,
			   call->function,
			   callee->function,
			   set,
			   0,
			   0,
			   *call,
			   callee->address };
	struct arc *arc = UNIQUE(&a->table, key, seen_in);

	if (intern_count(&a->table) > a->count)
		*APPEND(a->items, a->count) = arc;
	return arc;
}

void arcs_build(struct arcs *a, const struct profile *p, enum demangle_mode demangle,
		unsigned options)
{
	*a = (struct arcs){
		.stack = { .profile = p, .demangle = demangle, .by_app = options & ARCS_BY_APP }
	};
	for (const struct sample *sample = p->samples; sample < p->samples + p->sample_count;
	     sample++) {
		stack_expand(&a->stack, sample);
		if (!sample->count)
			continue;
		stack_is_first_visit(&a->stack, a->stack.steps[a->stack.depth - 1].function);
		for (size_t i = a->stack.depth - 1; i--;) {
			const struct stack_step *callee = &a->stack.steps[i];
			struct arc *arc = arc_for(a, callee, sample->context->set,
						  options & ARCS_BY_CALL_SITE);
			bool is_first = options & ARCS_OUTERMOST
						? stack_is_first_visit(&a->stack, callee->function)
						: arc->seen_in != a->stack.expansions;

			arc->count += is_first ? sample->count : 0;
			arc->seen_in = a->stack.expansions;
		}
	}
}

void arcs_free(struct arcs *a)
{
	intern_clear(&a->table);
	free(a->items);
	stack_free(&a->stack);
}
