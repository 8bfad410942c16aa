/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Folded stacks, for flame graph tools: frames with semicolons between, a space and a count. */

#include "report/base/memory.h"
#include "report/model/tree.h"
#include "report/output/format.h"

/* The format has no quoting, and a line that ends in two numbers is a differential. */
static void add_name(struct buf *line, const char *name)
{
	const char *last_word = strrchr(name, ' ');

	if (last_word && last_word[1 + strspn(last_word + 1, "0123456789.")])
		last_word = NULL;
	for (const char *at = name; *at;) {
		unsigned c = 0;
		size_t length = text_decode(at, &c);

		if (!length || text_is_control(c) || c == ';' || at == last_word ||
		    (at == name && (c == '#' || c == ' '))) {
			buf_printf(line, "\\x%02x", (unsigned char)*at++);
		} else {
			buf_add(line, at, length);
			at += length;
		}
	}
}

static void write_children(FILE *out, const struct tree *tree, const struct tree_node *parent,
			   struct buf *line)
{
	struct tree_node *children;
	size_t size = line->size, count = tree_children(tree, parent, false, &children);

	for (size_t i = 0; i < count; i++) {
		const struct tree_node *node = &children[i];

		line->size = size;
		buf_add_text(line, size ? ";" : "");
		add_name(line, node->name);
		memory_need(!line->failed);
		if (node->self[TREE_NEW] || node->self[TREE_OLD]) {
			fwrite(line->data, 1, line->size, out);
			if (tree->stack.profile->baseline)
				fprintf(out, " %" PRIu64, node->self[TREE_OLD]);
			fprintf(out, " %" PRIu64 "\n", node->self[TREE_NEW]);
		}
		write_children(out, tree, node, line);
	}
	free(children);
}

static void write_folded(FILE *out, const struct profile *p, const struct view *view)
{
	struct buf line = { 0 };
	struct tree tree;

	format_tree(&tree, p, view);
	write_children(out, &tree, &tree.root, &line);
	buf_free(&line);
	tree_free(&tree);
}

const struct format folded_format = {
	.name = "folded",
	.needs = RESOLVE_SYMBOLS | RESOLVE_STACKS | RESOLVE_NO_ADDRESSES,
	.layouts = 1 << LAYOUT_CALLGRAPH | 1 << LAYOUT_TOP_DOWN | 1 << LAYOUT_BOTTOM_UP,
	.shows_change = true,
	.check = format_check_one_event,
	.write = write_folded
};
