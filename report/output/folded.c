/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Folded stacks, for flame graph tools: frames with semicolons between, a space and a count.  In a
 * differential of time, the counts are microseconds in each run.
 */

#include "report/base/memory.h"
#include "report/model/timediff.h"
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

/* A scale of 0 leaves it as it is. */
static uint64_t scaled(uint64_t samples, double scale)
{
	return scale > 0 ? (uint64_t)((double)samples * scale + 0.5) : samples;
}

static void write_children(FILE *out, const struct tree *tree, const struct tree_node *parent,
			   const double scale[TREE_SIDES], struct buf *line)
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
				fprintf(out, " %" PRIu64,
					scaled(node->self[TREE_OLD], scale[TREE_OLD]));
			fprintf(out, " %" PRIu64 "\n",
				scaled(node->self[TREE_NEW], scale[TREE_NEW]));
		}
		write_children(out, tree, node, scale, line);
	}
	free(children);
}

static void write_folded(FILE *out, const struct profile *p, const struct view *view)
{
	struct buf line = { 0 };
	double scale[TREE_SIDES] = { 0 };
	struct tree tree;

	if (p->compares_time) {
		struct timediff diff;

		timediff_make(&diff, p, (struct timediff_options){ 0 });
		for (unsigned side = 0; side < TREE_SIDES; side++)
			scale[side] = 1e6 * timediff_scale(&diff, side);
		timediff_free(&diff);
	}
	format_tree(&tree, p, view);
	write_children(out, &tree, &tree.root, scale, &line);
	buf_free(&line);
	tree_free(&tree);
}

const struct format folded_format = {
	.name = "folded",
	.needs = RESOLVE_SYMBOLS | RESOLVE_STACKS | RESOLVE_NO_ADDRESSES,
	.layouts = 1 << LAYOUT_CALLGRAPH | 1 << LAYOUT_TOP_DOWN | 1 << LAYOUT_BOTTOM_UP,
	.shows_change = true,
	.has_headings = true,
	.shows_time_change = true,
	.check = format_check_one_event,
	.write = write_folded
};
