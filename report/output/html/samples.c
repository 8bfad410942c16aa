/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/html/samples.h"

#include "report/base/memory.h"
#include "report/output/html/contexts.h"
#include "report/output/html/literal.h"

struct writer {
	const struct profile *sides[TREE_SIDES]; /* both the same, outside a differential */
	struct functions *functions;
	struct literal_numbers out;
	uint32_t latest;	       /* the number of the last frame that was written */
	uint32_t *written[TREE_SIDES]; /* for each node of a side's frames, its number or 0 */

	/* The frames that a sample adds, innermost first. */
	struct frame {
		uint32_t function;
		uint32_t *number; /* to be set, if it completes a node; or NULL */
	} * added;
	size_t added_count;
};

static void add_frame(struct writer *w, uint32_t function, uint32_t *number)
{
	*APPEND(w->added, w->added_count) = (struct frame){ function, number };
}

static void add_location(struct writer *w, struct location *at, uint32_t *number)
{
	struct stack *stack = &w->functions->stack;

	stack_expand_frame(stack, at);
	for (size_t i = 0; i < stack->depth; i++)
		add_frame(w, functions_number(w->functions, stack->steps[i].function),
			  i ? NULL : number);
}

static void add_cut(struct writer *w, uint32_t *number)
{
	add_frame(w, functions_number_mark(w->functions, STACK_CUT_SHORT), number);
}

/* Adds the callers that have yet to be written.  Returns the frame that they go on from. */
static uint32_t add_callers(struct writer *w, const struct sample *sample)
{
	bool is_old = profile_is_old(w->sides[TREE_NEW], sample);
	const struct profile *p = w->sides[is_old];
	uint32_t *written = w->written[is_old], n = sample->caller;

	for (; n && !written[n] && p->frames.nodes[n].parent; n = p->frames.nodes[n].parent)
		add_location(w, profile_location(p, p->frames.nodes[n].label), &written[n]);
	if (written[n])
		return written[n];
	if (n ? p->frames.nodes[n].label != DB_STACK_WHOLE : w->sides[TREE_NEW]->meta.has_stacks)
		add_cut(w, &written[n]);
	return 0;
}

static void write_stack(struct writer *w, const struct sample *sample)
{
	add_location(w, sample->at, NULL);
	literal_numbers_add(&w->out, w->latest - add_callers(w, sample));
	literal_numbers_add(&w->out, w->added_count);
	memory_need(w->added_count < (size_t)INT32_MAX - w->latest);
	while (w->added_count) {
		struct frame frame = w->added[--w->added_count];

		literal_numbers_add(&w->out, frame.function);
		w->latest++;
		if (frame.number)
			*frame.number = w->latest;
	}
}

uint32_t samples_write(FILE *out, const struct listings *listings, struct functions *functions,
		       struct intern_set *contexts)
{
	const struct profile *p = listings->profile;
	struct writer w = { .sides = { p, p->baseline ? p->baseline : p }, .functions = functions };

	for (unsigned side = 0; side < TREE_SIDES; side++)
		w.written[side] = memory_zeroed(w.sides[side]->frames.last + 1, sizeof(uint32_t));
	w.out = literal_numbers_begin(out);
	for (const struct sample *s = p->samples; s < p->samples + p->sample_count; s++) {
		uint64_t slice = s->context->interval == DB_NONE ? 0 : s->context->interval + 1;
		uint32_t sites[2];

		write_stack(&w, s);
		literal_numbers_add(&w.out, contexts_number(contexts, s));
		literal_numbers_add(&w.out, 2 * slice + profile_is_old(p, s));
		listings_find_sites(listings, s, sites);
		literal_numbers_add(&w.out, sites[0]);
		literal_numbers_add(&w.out, sites[1]);
		if (profile_is_timed(p))
			literal_numbers_add(&w.out, s->value);
		literal_numbers_add(&w.out, s->count);
	}
	literal_numbers_end(&w.out);
	free(w.written[TREE_NEW]);
	free(w.written[TREE_OLD]);
	free(w.added);
	return w.latest;
}
