/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/unwind/table.h"

static uint32_t offset_of(const struct unwind_table *t, uint64_t address)
{
	return address < t->base ? 0 : (uint32_t)MIN(address - t->base, UINT32_MAX);
}

/* How many rows start at or before an offset. */
static size_t rows_up_to(const struct unwind_table *t, uint32_t offset)
{
	size_t low = 0, high = t->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (t->rows[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static uint32_t rule_before(const struct unwind_table *t, size_t row)
{
	return row ? t->rows[row - 1].rule : TABLE_NOT_COMPILED;
}

uint32_t table_find(const struct unwind_table *t, uint64_t address)
{
	if (address - t->base >= UINT32_MAX)
		return TABLE_NOT_DESCRIBED;
	return rule_before(t, rows_up_to(t, offset_of(t, address)));
}

uint64_t table_next(const struct unwind_table *t, uint64_t address)
{
	size_t next = address < t->base ? 0 : rows_up_to(t, offset_of(t, address));

	return next < t->count && address < t->base + t->rows[next].offset
		       ? t->base + t->rows[next].offset
		       : UINT64_MAX;
}

/* Makes a rule hold from an offset to the next row.  No two neighbours are left alike. */
static bool set_from(struct unwind_table *t, uint32_t offset, uint32_t rule)
{
	size_t end = rows_up_to(t, offset);
	size_t first = end - (end && t->rows[end - 1].offset == offset);
	bool is_needed = rule_before(t, first) != rule;

	end += end < t->count && t->rows[end].rule == rule;
	if (!ARRAY_RESERVE(t->rows, t->count))
		return false;
	memmove(t->rows + first + is_needed, t->rows + end, (t->count - end) * sizeof(*t->rows));
	t->count += first + is_needed - end;
	if (is_needed)
		t->rows[first] = (struct unwind_row){ offset, rule };
	return true;
}

bool table_add(struct unwind_table *t, uint64_t address, uint64_t start, uint64_t end,
	       const struct rule *rule)
{
	size_t next = rows_up_to(t, offset_of(t, address));
	uint32_t from = MAX(offset_of(t, start), next ? t->rows[next - 1].offset : 0);
	uint32_t to = offset_of(t, end), number = TABLE_NOT_DESCRIBED;

	if (table_find(t, address) != TABLE_NOT_COMPILED)
		return true;
	assert(start <= address && address < end);
	if (rule) {
		const void *shared = intern_add(&t->rules, rule, rule_size(rule), rule_size(rule));

		if (!shared)
			return false;
		number = TABLE_FIRST_RULE + intern_number(shared);
	}
	/* What is beyond the end stays to be compiled, so it needs a row to say so. */
	if (next == t->count || to < t->rows[next].offset) {
		if (!ARRAY_RESERVE(t->rows, t->count))
			return false;
		memmove(t->rows + next + 1, t->rows + next, (t->count++ - next) * sizeof(*t->rows));
		t->rows[next] = (struct unwind_row){ to, TABLE_NOT_COMPILED };
	}
	return set_from(t, from, number);
}

size_t table_bytes(const struct unwind_table *t)
{
	return t->count * sizeof(*t->rows) + t->rules.bytes;
}

void table_clear(struct unwind_table *t)
{
	free(t->rows);
	intern_clear(&t->rules);
	*t = (struct unwind_table){ .base = t->base };
}
