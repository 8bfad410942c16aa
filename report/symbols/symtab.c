/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/symtab.h"

#include "report/base/memory.h"
#include "report/base/sort.h"

void symtab_add(struct symtab *table, struct symbol symbol)
{
	table->finished = false;
	if (symbol.start < symbol.end)
		*APPEND(table->symbols, table->count) = symbol;
}

static int compare_aliases(const struct symbol *a, const struct symbol *b)
{
	int order = COMPARE(!*a->name, !*b->name);

	if (!order)
		order = COMPARE(b->sized, a->sized);
	return order ? order : naming_compare(a->name, a->rank, b->name, b->rank);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->start != b->start)
		return COMPARE(a->start, b->start);
	return a->sized && b->sized && a->end != b->end ? COMPARE(b->end, a->end)
							: compare_aliases(a, b);
}

static uint64_t start_of(const void *symbol, UNUSED unsigned n)
{
	return ((const struct symbol *)symbol)->start;
}

/* In front, as the list may be long. */
void symtab_add_alias(struct symbol *kept, const char *name)
{
	struct alias *alias = memory_lasting(sizeof(*alias));

	*alias = (struct alias){ name, kept->aliases };
	kept->aliases = alias;
}

/* Drops aliases, and labels inside a function whose size is known. */
static void weed(struct symtab *table)
{
	uint64_t covered_to = 0;
	size_t kept = 0;

	for (size_t i = 0; i < table->count; i++) {
		struct symbol symbol = table->symbols[i],
			      *last = kept ? &table->symbols[kept - 1] : NULL;

		if (!symbol.sized && symbol.start < covered_to)
			continue;
		if (last && last->start == symbol.start &&
		    (!symbol.sized || last->end == symbol.end)) {
			if (symbol.may_be_folded && last->may_be_folded && !last->aliases)
				symtab_add_alias(last, last->name);
			if (symbol.may_be_folded)
				symtab_add_alias(last, symbol.name);
			continue;
		}
		if (last && !last->sized)
			last->end = MIN(last->end, symbol.start);
		if (symbol.sized)
			covered_to = MAX(covered_to, symbol.end);
		table->symbols[kept++] = symbol;
	}
	table->count = kept;
}

/* There are about as many buckets as symbols. */
static void make_buckets(struct symtab *table)
{
	uint64_t first, span;

	free(table->buckets);
	table->buckets = NULL;
	if (!table->count)
		return;
	first = table->symbols[0].start;
	span = table->symbols[table->count - 1].start - first;
	for (table->shift = 0; span >> table->shift > table->count; table->shift++)
		continue;
	table->bucket_count = (size_t)(span >> table->shift) + 1;
	table->buckets = memory_zeroed(table->bucket_count + 1, sizeof(*table->buckets));
	for (size_t i = 0; i < table->count; i++)
		table->buckets[((table->symbols[i].start - first) >> table->shift) + 1]++;
	for (size_t i = 1; i <= table->bucket_count; i++)
		table->buckets[i] += table->buckets[i - 1];
}

void symtab_finish(struct symtab *table)
{
	if (table->finished)
		return;
	table->finished = true;
	sort_by_keys(table->symbols, table->count, sizeof(*table->symbols), start_of, 1,
		     compare_symbols);
	weed(table);
	free(table->outer);
	table->outer = memory_zeroed(table->count, sizeof(*table->outer));
	for (size_t i = 1; i < table->count; i++) {
		size_t outer = i;

		while (outer && table->symbols[outer - 1].end <= table->symbols[i].end)
			outer = table->outer[outer - 1];
		table->outer[i] = outer;
	}
	make_buckets(table);
}

void symtab_finish_list(struct symtab *table)
{
	symtab_finish(table);
	if (table->count && table->symbols[table->count - 1].end == UINT64_MAX) {
		table->count--;
		make_buckets(table);
	}
}

/* How many symbols start at or before the address. */
static size_t count_up_to(const struct symtab *table, uint64_t address)
{
	uint64_t bucket;
	const uint32_t *before;

	if (!table->buckets || address < table->symbols[0].start)
		return 0;
	bucket = (address - table->symbols[0].start) >> table->shift;
	before = &table->buckets[MIN(bucket, table->bucket_count - 1)];
	return before[0] +
	       SORT_COUNT_UP_TO(table->symbols + before[0], before[1] - before[0], start, address);
}

struct symbol *symtab_find(const struct symtab *table, uint64_t address)
{
	size_t low = count_up_to(table, address);

	while (low && table->symbols[low - 1].end <= address)
		low = table->outer[low - 1];
	return low && *table->symbols[low - 1].name ? &table->symbols[low - 1] : NULL;
}

struct symbol *symtab_find_again(const struct symtab *table, struct symbol *guess, uint64_t address)
{
	if (guess && guess->start <= address && address < guess->end &&
	    (guess + 1 == table->symbols + table->count || address < guess[1].start))
		return guess;
	return symtab_find(table, address);
}

void symtab_free(struct symtab *table)
{
	free(table->symbols);
	free(table->outer);
	free(table->buckets);
	*table = (struct symtab){ 0 };
}
