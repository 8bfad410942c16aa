/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/arcs.h"

#include "report/base/memory.h"

static struct arc *arc_for(struct arcs *a, const struct stack_step *callee, struct class *class,
			   bool by_site)
{
	const struct stack_step *call = callee + 1;
	uint64_t hash =
		hash_mix(hash_mix(call->function->index + (by_site ? call->address << 20 : 0)) +
			 (callee->function->index << 16) + class->index);
	struct arc *arc;

	htable_for_each_match(node, &a->table, hash) {
		arc = container_of(node, struct arc, node);
		if (arc->caller == call->function && arc->callee == callee->function &&
		    arc->class == class && (!by_site || arc->call.address == call->address))
			return arc;
	}
	arc = memory_lasting(sizeof(*arc));
	*arc = (struct arc){ .caller = call->function,
			     .callee = callee->function,
			     .class = class,
			     .call = *call,
			     .callee_address = callee->address };
	htable_insert(&a->table, &arc->node, hash);
	return *APPEND(a->items, a->count) = arc;
}

void arcs_build(struct arcs *a, const struct profile *p, enum demangle_mode demangle,
		unsigned options)
{
	*a = (struct arcs){
		.stack = { .profile = p, .demangle = demangle, .by_app = options & ARCS_BY_APP }
	};
	for (const struct leaf *leaf = p->leaves; leaf < p->leaves + p->leaf_count; leaf++) {
		stack_expand(&a->stack, leaf);
		if (!leaf->count)
			continue;
		stack_is_first_visit(&a->stack, a->stack.steps[a->stack.depth - 1].function);
		for (size_t i = a->stack.depth - 1; i--;) {
			const struct stack_step *callee = &a->stack.steps[i];
			struct arc *arc = arc_for(a, callee, leaf->class, options & ARCS_BY_SITE);
			bool is_first = options & ARCS_OUTERMOST
						? stack_is_first_visit(&a->stack, callee->function)
						: arc->seen_in != a->stack.expansions;

			arc->count += is_first ? leaf->count : 0;
			arc->seen_in = a->stack.expansions;
		}
	}
}

void arcs_free(struct arcs *a)
{
	htable_clear(&a->table, NULL);
	free(a->items);
	stack_free(&a->stack);
}
