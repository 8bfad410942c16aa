/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/format.h"

#include "report/base/memory.h"
#include "report/model/diff.h"

#define ADDRESS(id, name) &id##_format,

const struct format *format_find(const char *name, struct errmsg *err)
{
	static const struct format *const formats[] = { FORMATS(ADDRESS) };

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (strcmp(name, formats[i]->name) == 0)
			return formats[i];
	errmsg_set(err, 0, "there is no format '%s'; choose from %s", name, FORMAT_NAMES);
	return NULL;
}

bool format_number(struct intern_set *known, const void *thing, uint64_t detail, uint64_t *number)
{
	const uint64_t key[] = { (uintptr_t)thing, detail };
	uint32_t count = intern_count(known);

	*number = 1 + intern_number(memory_check(intern_add(known, key, sizeof(key), sizeof(key))));
	return *number > count;
}

int format_check_one_event(const struct profile *p, UNUSED const struct view *view,
			   struct errmsg *err)
{
	return tree_check(p, err);
}

const struct image *format_one_image(const struct profile *p)
{
	const struct image *own = NULL;
	bool one_image = true, one_app = true;

	for (const struct sample *sample = p->samples; sample < p->samples + p->sample_count;
	     sample++) {
		one_image &= sample->at->image == p->samples->at->image;
		one_app &= sample->context->app == p->samples->context->app &&
			   (!own || rows_is_dependent(sample) || sample->at->image == own);
		own = rows_is_dependent(sample) ? own : sample->at->image;
	}
	return one_image ? p->samples->at->image : one_app ? own : NULL;
}

void format_tree(struct tree *tree, const struct profile *p, const struct view *view)
{
	tree_build(tree, p, view->layout == LAYOUT_BOTTOM_UP ? TREE_BOTTOM_UP : TREE_TOP_DOWN,
		   view->demangle, &view->by);
}

void format_choose_by_total(struct rows *rows, const struct profile *p, const struct view *view)
{
	uint64_t all = 0;
	size_t kept = 0;

	for (size_t i = 0; i < p->set_count; i++)
		all += p->sets[i]->total;
	for (const struct row *row = rows->items; row < rows->items + rows->count; row++)
		if (rows_percent(row->total, all) >= view->threshold &&
		    (!view->include->count ||
		     resolve_is_named_in(view->include, row->members->at->symbol)) &&
		    !resolve_is_named_in(view->exclude, row->members->at->symbol))
			rows->items[kept++] = *row;
	rows->count = kept;
}

struct rows format_rows(const struct profile *p, const struct view *view, enum level level,
			bool columns)
{
	struct rows rows = rows_split(p->samples, p->sample_count, level, view->demangle);
	const struct event *event = p->sets[0]->event;

	for (struct row *row = rows.items; !columns && row < rows.items + rows.count; row++) {
		row->samples = 0;
		for (size_t i = 0; i < row->count; i++)
			row->samples += row->members[i].context->set->event == event
						? row->members[i].count
						: 0;
	}
	if (p->baseline)
		diff_choose_rows(&rows, p, view->threshold);
	else if (view->include)
		format_choose_by_total(&rows, p, view);
	else
		rows_apply_threshold(&rows, columns ? p->sets[0]->total : event->total,
				     view->threshold);
	rows_sort(&rows, &view->order);
	return rows;
}
