/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/commands/top/calls.h"

#include "report/base/memory.h"

enum relation {
	CALLER,
	ITSELF,
	CALLEE
};

struct relative {
	const struct function *function;
	size_t relation;
	uint64_t samples;
	size_t seen_in; /* so that recursion counts once */
};

static void add(struct intern_set *relatives, const struct stack *s, size_t step,
		enum relation relation, uint64_t samples)
{
	struct relative key = { s->steps[step].function, relation, 0, 0 },
			*found = UNIQUE(relatives, key, samples);

	found->samples += found->seen_in == s->expansions ? 0 : samples;
	found->seen_in = s->expansions;
}

static int compare_relatives(const void *left, const void *right)
{
	const struct relative *a = left, *b = right;

	return a->relation != b->relation ? COMPARE(a->relation, b->relation)
					  : COMPARE(b->samples, a->samples);
}

static struct excerpt list(const struct intern_set *relatives)
{
	static const char *const places[] = { "caller", "itself", "callee" };
	struct excerpt e = { .count = intern_count(relatives) };
	struct relative *sorted = memory_zeroed(e.count, sizeof(*sorted));

	e.lines = memory_zeroed(e.count, sizeof(*e.lines));
	for (size_t i = 0; i < e.count; i++)
		sorted[i] = *(struct relative *)intern_item(relatives, i);
	array_sort(sorted, e.count, sizeof(*sorted), compare_relatives);
	for (size_t i = 0; i < e.count; i++) {
		e.lines[i] = (struct excerpt_line){ .samples = sorted[i].samples,
						    .place = places[sorted[i].relation],
						    .text = sorted[i].function->name };
	}
	free(sorted);
	return e;
}

struct excerpt top_list_calls(const struct profile *p, const struct location *of,
			      enum demangle_mode demangle, uint64_t *total)
{
	struct stack s = { .profile = p, .demangle = demangle };
	struct intern_set relatives = { 0 };
	struct excerpt e;

	*total = 0;
	if (!p->meta.has_stacks)
		return (struct excerpt){ .trouble = "These samples have no stacks; start the "
						    "collector with --callgraph=127." };
	for (const struct sample *sample = p->samples; sample < p->samples + p->sample_count;
	     sample++) {
		bool passes = false;

		stack_expand(&s, sample);
		for (size_t i = 0; sample->count && i < s.depth; i++) {
			if (s.steps[i].function->symbol != of->symbol ||
			    s.steps[i].function->image != of->image)
				continue;
			passes = true;
			add(&relatives, &s, i ? i - 1 : 0, i ? CALLEE : ITSELF, sample->count);
			if (i + 1 < s.depth)
				add(&relatives, &s, i + 1, CALLER, sample->count);
		}
		*total += passes ? sample->count : 0;
	}
	e = list(&relatives);
	intern_clear(&relatives);
	stack_free(&s);
	return e;
}
