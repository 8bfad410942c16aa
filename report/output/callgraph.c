/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/layouts.h"

#include "report/base/memory.h"
#include "report/model/neighbours.h"
#include "report/model/tree.h"
#include "report/output/table.h"

#define RULE_WIDTH 79
#define MAX_INDENT 60 /* levels; beyond it a tree would be all margin */

/* "self" is the function's own row among its callees, or NULL for callers. */
static void print_side(struct table *t, const struct side *side, const struct row *self)
{
	struct order order = { { self ? SORT_SAMPLE : SORT_FEWEST }, 1, false };
	uint64_t *totals = memory_zeroed(profile_slots(t->profile), sizeof(*totals));
	struct rows rows = rows_split(side->members, side->count, LEVEL_SYMBOL, t->view->demangle);

	if (self) {
		struct row *own = APPEND(rows.items, rows.count);

		*own = *self;
		own->name = memory_intern_printf("%s [self]", self->name);
	}
	for (const struct row *row = rows.items; row < rows.items + rows.count; row++)
		for (size_t i = 0; i < row->count; i++)
			totals[row->members[i].context->set->index] += row->members[i].count;
	rows_sort(&rows, &order);
	table_print_nested(t, &rows, totals);
	free(rows.items);
	free(totals);
}

static void print_rule(FILE *out)
{
	for (int i = 0; i < RULE_WIDTH; i++)
		putc('-', out);
	putc('\n', out);
}

void callgraph_print(FILE *out, const struct profile *p, const struct view *view)
{
	struct rows rows = format_rows(p, view, LEVEL_SYMBOL, true);
	struct neighbours neighbours;
	struct table table;

	neighbours_build(&neighbours, p, view->demangle);
	table_begin(&table, out, p, view, &rows);
	print_rule(out);
	for (const struct row *row = rows.items; row < rows.items + rows.count; row++) {
		size_t function = neighbours_index(&neighbours, row->members);

		print_side(&table, &neighbours.callers[function], NULL);
		table_print_row(&table, row);
		print_side(&table, &neighbours.callees[function], row);
		print_rule(out);
	}
	table_end(&table);
	free(rows.items);
	neighbours_free(&neighbours);
}

static void print_children(FILE *out, const struct tree *tree, const struct tree_node *parent,
			   const struct view *view, unsigned level)
{
	uint64_t all = tree->root.total[TREE_NEW];
	struct tree_node *children;
	size_t count = tree_children(tree, parent, true, &children);

	for (size_t i = 0; i < count; i++) {
		const struct tree_node *node = &children[i];
		uint64_t total = node->total[TREE_NEW], self = node->self[TREE_NEW];

		if (rows_percent(total, all) < view->threshold)
			break;
		fprintf(out, "%-9s%6.2f  ", profile_amount(tree->stack.profile, total).text,
			rows_percent(total, all));
		if (view->layout == LAYOUT_TOP_DOWN)
			fprintf(out, "%-9s%6.2f  ", profile_amount(tree->stack.profile, self).text,
				rows_percent(self, all));
		fprintf(out, "%*s", 2 * (int)MIN(level, MAX_INDENT), "");
		if (level > MAX_INDENT)
			fprintf(out, "(%u) ", level);
		text_print(out, node->name);
		if (node->function && node->function->symbol) {
			fputs("  (", out);
			text_print(out, table_file_name(view, node->function->image->name));
			putc(')', out);
		}
		putc('\n', out);
		print_children(out, tree, node, view, level + 1);
	}
	free(children);
}

void callgraph_print_tree(FILE *out, const struct profile *p, const struct view *view)
{
	bool down = view->layout == LAYOUT_TOP_DOWN;
	struct tree tree;

	format_tree(&tree, p, view);
	if (!view->no_header)
		fputs(down ? "total         %  self          %  function, and under it those that "
			     "it calls\n"
			   : memory_intern_printf(
				     "%s       %%  function, and under it those that call it\n",
				     profile_unit(p)),
		      out);
	print_children(out, &tree, &tree.root, view, 0);
	tree_free(&tree);
}
