/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/rows.h"

#include "report/base/memory.h"

static bool same_row(const struct sample *a, const struct sample *b, enum level level)
{
	return a->context->app == b->context->app &&
	       (level < LEVEL_IMAGE || a->at->image == b->at->image) &&
	       (level < LEVEL_SYMBOL || a->at->symbol == b->at->symbol) &&
	       (level < LEVEL_ADDRESS || a->at->address == b->at->address);
}

static struct row start_row(const struct sample *sample, enum level level, enum demangle_mode mode)
{
	struct row row = { .members = sample,
			   .name = ROWS_UNNAMED,
			   .address = sample->at->address,
			   .source = sample->at->source };

	if (level >= LEVEL_SYMBOL && sample->at->symbol)
		row.name = demangle(sample->at->symbol->name, mode);
	else if (sample->at->image->recorded.flags & DB_IMAGE_UNNAMED)
		row.name = sample->at->image->name;
	if (level == LEVEL_SYMBOL) {
		row.address = sample->at->symbol ? sample->at->symbol->start : 0;
		row.source =
			sample->at->symbol ? sample->at->symbol->source : (struct source_line){ 0 };
	}
	return row;
}

struct rows rows_split(const struct sample *members, size_t count, enum level level,
		       enum demangle_mode mode)
{
	struct rows rows = { 0 };
	struct row *row = NULL;

	for (const struct sample *sample = members; sample < members + count; sample++) {
		if (!row || !same_row(row->members, sample, level)) {
			row = APPEND(rows.items, rows.count);
			*row = start_row(sample, level, mode);
		}
		row->count++;
		row->total += sample->total;
		row->all_samples += sample->count;
		row->samples += sample->context->set->index == 0 ? sample->count : 0;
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
		return strcmp(a->members->at->image->name, b->members->at->image->name);
	case SORT_APP:
		return strcmp(a->members->context->app, b->members->context->app);
	case SORT_SYMBOL:
		return strcmp(a->name, b->name);
	case SORT_DEBUG:
		order = strcmp(a->source.file ? a->source.file : "",
			       b->source.file ? b->source.file : "");
		return order ? order : COMPARE(a->source.line, b->source.line);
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
		result = COMPARE(a->members, b->members);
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

void rows_by_set(const struct row *row, const struct profile *p, uint64_t *samples)
{
	memset(samples, 0, profile_slots(p) * sizeof(*samples));
	for (size_t i = 0; i < row->count; i++)
		samples[row->members[i].context->set->index] += row->members[i].count;
}

uint64_t rows_total(const struct row *row, const struct attribute_set *set)
{
	uint64_t total = 0;

	for (size_t i = 0; i < row->count; i++)
		total += row->members[i].context->set == set ? row->members[i].total : 0;
	return total;
}
