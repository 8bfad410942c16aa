/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/feedback/blocks.h"

#include "report/base/memory.h"
#include "report/base/sort.h"

struct listing {
	struct instruction *items;
	size_t count;
	uint64_t end; /* of the last */
};

/* The one that holds an address, or NULL. */
static struct instruction *find(const struct listing *l, uint64_t address)
{
	size_t before = SORT_COUNT_UP_TO(l->items, l->count, address, address);

	return before && address < l->end ? &l->items[before - 1] : NULL;
}

/* A block starts after each jump, and wherever one leads. */
static struct listing list_instructions(struct disassembler *d, const struct symbol *function)
{
	uint64_t end = function->start + MIN(function->end - function->start, BLOCKS_MAX_FUNCTION);
	uint64_t *targets = NULL, target;
	size_t target_count = 0, length;
	struct listing l = { 0 };
	unsigned to_next_block = 1, jump;
	const char *text;

	for (uint64_t at = function->start; at < end && (length = disassembler_next(d, at, &text));
	     at += length) {
		*APPEND(l.items, l.count) = (struct instruction){ at, 0, to_next_block == 1 };
		l.end = at + length;
		jump = disassembler_jump(d, &target);
		to_next_block = jump ? jump : to_next_block - (to_next_block > 0);
		if (jump)
			*APPEND(targets, target_count) = target;
	}
	for (size_t i = 0; i < target_count; i++) {
		struct instruction *first = find(&l, targets[i]);

		if (first)
			first->starts_block = true;
	}
	free(targets);
	return l;
}

struct instruction *blocks_weigh(struct disassembler *d, struct hits function, size_t *count)
{
	struct listing l = list_instructions(d, function.items->function);

	for (size_t i = 0; i < function.count; i++) {
		struct instruction *sampled = find(&l, function.items[i].address);

		if (sampled)
			sampled->weight += function.items[i].count;
	}
	for (size_t first = 0, end; l.items && first < l.count; first = end) {
		uint64_t samples = l.items[first].weight;

		for (end = first + 1; end < l.count && !l.items[end].starts_block; end++)
			samples += l.items[end].weight;
		for (size_t i = first; i < end; i++)
			l.items[i].weight =
				(samples * BLOCKS_SCALE + end - first - 1) / (end - first);
	}
	*count = l.count;
	return l.items;
}
