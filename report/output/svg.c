/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The flame graph alone, as a picture with no script.  Each box has its numbers as a tooltip. */
#include <math.h>

#include "report/base/memory.h"
#include "report/model/tree.h"
#include "report/output/format.h"
#include "report/output/metadata.h"

#define WIDTH 1200
#define MARGIN 10
#define ROW 16
#define LETTER_WIDTH 6.7
#define LEAST_WIDTH 0.1

struct picture {
	FILE *out;
	struct tree tree;
	bool differential;
	double scale; /* pixels for a sample */
	size_t top;
};

static bool is_drawn(const struct picture *p, const struct tree_node *node)
{
	return (double)node->total[TREE_NEW] * p->scale >= LEAST_WIDTH;
}

static size_t depth_of(const struct picture *p, const struct tree_node *node)
{
	struct tree_node *children;
	size_t depth = 0, count = tree_children(&p->tree, node, false, &children);

	for (size_t i = 0; i < count; i++) {
		size_t below = is_drawn(p, &children[i]) ? 1 + depth_of(p, &children[i]) : 0;

		depth = MAX(depth, below);
	}
	free(children);
	return depth;
}

static void write_text(FILE *out, const char *text, size_t most)
{
	size_t length = 0, letters = 0;
	unsigned c;

	text = memory_harmless(text);
	for (; text[length] && letters < most; letters++)
		length += text_decode(text + length, &c);
	for (size_t i = 0; i < length; i++)
		if (strchr("<>&", text[i]))
			fprintf(out, "&#%d;", text[i]);
		else
			putc(text[i], out);
}

static double share_of(const struct picture *p, const struct tree_node *node, int side)
{
	return rows_percent(node->total[side], p->tree.root.total[side]);
}

/* Red has grown and blue has shrunk.  Otherwise the kernel is green and other code warm. */
static const char *colour_of(const struct picture *p, const struct tree_node *node)
{
	double now = share_of(p, node, TREE_NEW), before = share_of(p, node, TREE_OLD);
	unsigned variety = (unsigned)(hash_string(0, node->name) % 30);

	if (p->differential)
		return memory_intern_printf("hsl(%d,%.0f%%,75%%)", now > before ? 5 : 215,
					    100 * fabs(now - before) / MAX(MAX(now, before), 1e-9));
	if (!node->function)
		return "hsl(0,0%,82%)";
	return memory_intern_printf("hsl(%u,75%%,72%%)",
				    variety + (image_is_kernel(node->function->image) ? 130 : 15));
}

static void write_node(const struct picture *p, const struct tree_node *node, double x,
		       size_t depth)
{
	double width = (double)node->total[TREE_NEW] * p->scale;
	struct tree_node *children;
	size_t y = p->top + depth * ROW, count = tree_children(&p->tree, node, false, &children);

	fputs("<g><title>", p->out);
	write_text(p->out, node->name, SIZE_MAX);
	fprintf(p->out, " (%s %s, %.2f%%",
		profile_amount(p->tree.stack.profile, node->total[TREE_NEW]).text,
		profile_unit(p->tree.stack.profile), share_of(p, node, TREE_NEW));
	if (p->differential)
		fprintf(p->out, "; was %.2f%%", share_of(p, node, TREE_OLD));
	fprintf(p->out,
		")</title><rect x=\"%.1f\" y=\"%zu\" width=\"%.1f\" height=\"%d\" fill=\"%s\"/>", x,
		y, width > 2 ? width - 0.5 : width, ROW - 1, colour_of(p, node));
	if (width > 4 * LETTER_WIDTH) {
		fprintf(p->out, "<text x=\"%.1f\" y=\"%zu\">", x + 3, y + ROW - 5);
		write_text(p->out, node->name, (size_t)((width - 6) / LETTER_WIDTH));
		fputs("</text>", p->out);
	}
	fputs("</g>\n", p->out);
	for (size_t i = 0; i < count; i++) {
		if (is_drawn(p, &children[i]))
			write_node(p, &children[i], x, depth + 1);
		x += (double)children[i].total[TREE_NEW] * p->scale;
	}
	free(children);
}

static void write_svg(FILE *out, const struct profile *profile, const struct view *view)
{
	struct strlist lines = metadata_describe(&profile->meta);
	struct picture p = { .out = out,
			     .differential = profile->baseline,
			     .top = (lines.count + 1) * ROW };
	size_t height;

	format_tree(&p.tree, profile, view);
	p.scale = (WIDTH - 2 * MARGIN) / (double)MAX(p.tree.root.total[TREE_NEW], 1);
	height = p.top + (depth_of(&p, &p.tree.root) + 1) * ROW + MARGIN;
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" viewBox=\"0 "
		"0 %d %zu\" font-family=\"monospace\" font-size=\"11\">\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
		WIDTH, height, WIDTH, height);
	for (size_t i = 0; i < lines.count; i++) {
		fprintf(out, "<text x=\"%d\" y=\"%zu\">", MARGIN, (i + 1) * ROW);
		write_text(out, lines.items[i], SIZE_MAX);
		fputs("</text>\n", out);
	}
	write_node(&p, &p.tree.root, MARGIN, 0);
	fputs("</svg>\n", out);
	strlist_free(&lines);
	tree_free(&p.tree);
}

const struct format svg_format = { .name = "svg",
				   .needs = RESOLVE_SYMBOLS | RESOLVE_STACKS | RESOLVE_NO_ADDRESSES,
				   .layouts = 1 << LAYOUT_CALLGRAPH | 1 << LAYOUT_TOP_DOWN |
					      1 << LAYOUT_BOTTOM_UP,
				   .shows_change = true,
				   .has_headings = true,
				   .check = format_check_one_event,
				   .write = write_svg };
