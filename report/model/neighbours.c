/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/neighbours.h"

#include "report/base/memory.h"

static void add_to(struct side *side, const struct function *function, const struct arc *arc)
{
	*APPEND(side->members, side->count) = stack_sample_of(function, arc->set);
	side->members[side->count - 1].count = arc->count;
}

static void sort_side(struct side *side)
{
	array_sort(side->members, side->count, sizeof(*side->members), profile_compare_samples);
}

void neighbours_build(struct neighbours *n, const struct profile *p, enum demangle_mode demangle)
{
	arcs_build(&n->arcs, p, demangle, ARCS_BY_APP);
	n->count = intern_count(&n->arcs.stack.functions);
	n->callers = memory_zeroed(n->count, sizeof(*n->callers));
	n->callees = memory_zeroed(n->count, sizeof(*n->callees));
	for (size_t i = 0; i < n->arcs.count; i++) {
		const struct arc *arc = n->arcs.items[i];

		add_to(&n->callers[arc->callee->index], arc->caller, arc);
		add_to(&n->callees[arc->caller->index], arc->callee, arc);
	}
	for (size_t i = 0; i < n->count; i++) {
		sort_side(&n->callers[i]);
		sort_side(&n->callees[i]);
	}
}

void neighbours_free(struct neighbours *n)
{
	for (size_t i = 0; i < n->count; i++) {
		free(n->callers[i].members);
		free(n->callees[i].members);
	}
	free(n->callers);
	free(n->callees);
	arcs_free(&n->arcs);
}

size_t neighbours_index(struct neighbours *n, const struct sample *sample)
{
	stack_expand(&n->arcs.stack, sample);
	return n->arcs.stack.steps->function->index;
}
