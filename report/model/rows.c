/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/rows.h"

#include "report/base/memory.h"

static bool same_row(const struct leaf *a, const struct leaf *b, enum level level)
{
	return a->app == b->app && (level < LEVEL_IMAGE || a->image == b->image) &&
	       (level < LEVEL_SYMBOL || a->symbol == b->symbol) &&
	       (level < LEVEL_ADDRESS || a->address == b->address);
}

static struct row start_row(const struct leaf *leaf, enum level level, enum demangle_mode mode)
{
	struct row row = { .leaves = leaf,
			   .name = ROWS_UNNAMED,
			   .address = leaf->address,
			   .location = leaf->location };

	if (level >= LEVEL_SYMBOL && leaf->symbol)
		row.name = demangle(leaf->symbol->name, mode);
	else if (leaf->image->recorded.flags & DB_IMAGE_UNNAMED)
		row.name = leaf->image->name;
	if (level == LEVEL_SYMBOL) {
		row.address = leaf->symbol ? leaf->symbol->start : 0;
		row.location = leaf->symbol ? leaf->symbol->location : (struct location){ 0 };
	}
	return row;
}

struct rows rows_split(const struct leaf *leaves, size_t count, enum level level,
		       enum demangle_mode mode)
{
	struct rows rows = { 0 };
	struct row *row = NULL;

	for (const struct leaf *leaf = leaves; leaf < leaves + count; leaf++) {
		if (!row || !same_row(row->leaves, leaf, level)) {
			row = APPEND(rows.items, rows.count);
			*row = start_row(leaf, level, mode);
		}
		row->count++;
		row->total += leaf->total;
		row->all_samples += leaf->count;
		row->samples += leaf->class->index == 0 ? leaf->count : 0;
	}
	return rows;
}

static int compare_by(enum sort_key key, const struct row *a, const struct row *b)
{
	int order;

	switch (key) {
	case SORT_SAMPLE:
		return a->samples != b->samples ? COMPARE(b->samples, a->samples)
						: COMPARE(b->all_samples, a->all_samples);
	case SORT_FEWEST:
		return compare_by(SORT_SAMPLE, b, a);
	case SORT_TOTAL:
		return COMPARE(b->total, a->total);
	case SORT_IMAGE:
		return strcmp(a->leaves->image->name, b->leaves->image->name);
	case SORT_APP:
		return strcmp(a->leaves->app, b->leaves->app);
	case SORT_SYMBOL:
		return strcmp(a->name, b->name);
	case SORT_DEBUG:
		order = strcmp(a->location.file ? a->location.file : "",
			       b->location.file ? b->location.file : "");
		return order ? order : COMPARE(a->location.line, b->location.line);
	default:
		return COMPARE(a->address, b->address);
	}
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct order *order = context;
	const struct row *a = left, *b = right;
	int result = 0;

	for (size_t i = 0; !result && i < order->key_count; i++)
		result = compare_by(order->keys[i], a, b);
	for (enum sort_key key = 0; !result && key < SORT_KEYS; key++)
		result = compare_by(key, a, b);
	if (!result)
		result = COMPARE(a->leaves, b->leaves);
	return order->reverse ? -result : result;
}

void rows_sort(struct rows *rows, const struct order *order)
{
	struct order copy = *order;

	if (rows->count)
		qsort_r(rows->items, rows->count, sizeof(*rows->items), compare_rows, &copy);
}

void rows_apply_threshold(struct rows *rows, uint64_t total, double threshold)
{
	size_t kept = 0;

	for (size_t i = 0; i < rows->count; i++)
		if (rows_percent(rows->items[i].samples, total) >= threshold)
			rows->items[kept++] = rows->items[i];
	rows->count = kept;
}

void rows_by_class(const struct row *row, const struct profile *p, uint64_t *samples)
{
	memset(samples, 0, profile_slots(p) * sizeof(*samples));
	for (size_t i = 0; i < row->count; i++)
		samples[row->leaves[i].class->index] += row->leaves[i].count;
}

uint64_t rows_total(const struct row *row, const struct class *class)
{
	uint64_t total = 0;

	for (size_t i = 0; i < row->count; i++)
		total += row->leaves[i].class == class ? row->leaves[i].total : 0;
	return total;
}
