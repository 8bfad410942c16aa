/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/feedback/instances.h"

#include "libutil/os/log.h"
#include "report/base/memory.h"
#include "report/output/feedback/blocks.h"
#include "report/symbols/dwarf.h"

#define LINE_MASK 0xffff /* both compilers keep only this much of a distance between lines */

struct builder {
	struct instances *out;
	const struct dialect *dialect;

	/* Of the image at hand.  Either of the last two may be NULL. */
	const struct image *image;
	struct dwarf *dwarf;
	struct disassembler *disassembler;
};

static struct node *child(struct builder *b, struct node *parent, const char *name,
			  struct position at)
{
	struct node wanted = { .parent = parent, .name = name, .at = at }, *node;
	uint32_t before = intern_count(&b->out->nodes);

	node = UNIQUE(&b->out->nodes, wanted, weight);
	if (intern_count(&b->out->nodes) > before) {
		*APPEND(parent->children, parent->child_count) = node;
		parent->line_count += !name;
	}
	return node;
}

/* No compiler makes any other, and the formats have no way to quote one. */
static bool is_plain_name(const char *name)
{
	for (const char *at = name; *at; at++)
		if ((unsigned char)*at < ' ')
			return false;
	return *name && !isdigit((unsigned char)*name) && !strchr(" !#[", *name);
}

/* Returns the function that the instruction is in, or NULL if that is not known. */
static struct node *add_instruction(struct builder *b, const struct symbol *function,
				    const struct instruction *instruction)
{
	struct scope scopes[DWARF_MAX_SCOPES];
	size_t depth = dwarf_scopes(b->dwarf, instruction->address, function, scopes);
	struct node *node = &b->out->root, *outermost = NULL;
	struct position at = { 0 };
	uint64_t weight = instruction->weight;

	for (size_t i = 0; i < depth; i++)
		if (!is_plain_name(scopes[i].name))
			return NULL;
	while (depth--) {
		node = child(b, node, scopes[depth].name, at);
		node->weight += weight;
		outermost = outermost ? outermost : node;
		at = (struct position){ (scopes[depth].line - scopes[depth].declared_at) &
						LINE_MASK,
					b->dialect->discriminator(scopes[depth].discriminator) };
	}
	/* Line 0 is code that the compiler could not put down to one line. */
	if (outermost && scopes->line) {
		weight *= b->dialect->copies ? b->dialect->copies(scopes->discriminator) : 1;
		node = child(b, node, NULL, at);
		node->weight = MAX(node->weight, weight);
	}
	return outermost;
}

/* Instructions without samples count too, as they tell the compiler which lines are cold. */
static void add_function(struct builder *b, struct hits hits)
{
	const struct symbol *function = hits.items->function;
	bool is_fragment = strstr(function->name, ".cold") || strstr(function->name, ".part.");
	size_t count;
	struct instruction *instructions = blocks_weigh(b->disassembler, hits, &count);

	for (size_t i = 0; i < count; i++) {
		struct node *outermost = add_instruction(b, function, &instructions[i]);

		/* It was entered at least once.  GCC scales all its blocks by this. */
		if (outermost && !i)
			outermost->entries +=
				is_fragment ? !outermost->entries : MAX(instructions[i].weight, 1);
	}
	free(instructions);
}

static void enter_image(struct builder *b, const struct image *image)
{
	struct errmsg err;

	dwarf_close(b->dwarf);
	if (b->disassembler)
		disassembler_close(b->disassembler);
	b->image = image;
	b->dwarf = image ? dwarf_open(image) : NULL;
	b->disassembler = b->dwarf ? disassembler_open(image, NULL, &err) : NULL;
	if (b->dwarf && !b->disassembler)
		log_line("warning: %s", err.text);
}

static int compare_children(const void *left, const void *right)
{
	const struct node *a = *(struct node *const *)left, *b = *(struct node *const *)right;

	if (!a->name != !b->name)
		return a->name ? 1 : -1;
	if (a->at.line != b->at.line)
		return COMPARE(a->at.line, b->at.line);
	if (a->at.discriminator != b->at.discriminator)
		return COMPARE(a->at.discriminator, b->at.discriminator);
	return a->weight != b->weight ? COMPARE(b->weight, a->weight)
	       : a->name	      ? strcmp(a->name, b->name)
				      : 0;
}

static void sort_children(struct node *node)
{
	array_sort(node->children, node->child_count, sizeof(struct node *), compare_children);
	for (size_t i = 0; i < node->child_count; i++)
		sort_children(node->children[i]);
}

void instances_build(struct instances *out, const struct profile *p, const struct dialect *dialect)
{
	struct builder b = { .out = out, .dialect = dialect };
	struct hits all = hits_collect(p), rest = all;

	while (rest.count) {
		struct hits function = hits_take_function(&rest);

		if (function.items->image != b.image)
			enter_image(&b, function.items->image);
		if (b.disassembler)
			add_function(&b, function);
	}
	enter_image(&b, NULL);
	sort_children(&out->root);
	free(all.items);
}

void instances_free(struct instances *instances)
{
	for (size_t i = 0; i < intern_count(&instances->nodes); i++)
		free(((struct node *)intern_item(&instances->nodes, i))->children);
	free(instances->root.children);
	intern_clear(&instances->nodes);
}

static bool has_scopes(const struct profile *p)
{
	struct hits hits = hits_collect(p);
	struct scope scopes[DWARF_MAX_SCOPES];
	struct dwarf *dwarf = NULL;
	bool found = false;

	for (size_t i = 0; !found && i < hits.count; i++) {
		const struct hit *hit = &hits.items[i];

		if (!i || hit->image != hit[-1].image) {
			dwarf_close(dwarf);
			dwarf = dwarf_open(hit->image);
		}
		found = dwarf_scopes(dwarf, hit->address, hit->function, scopes);
	}
	dwarf_close(dwarf);
	free(hits.items);
	return found;
}

int instances_check(const struct profile *p, const struct view *view, struct errmsg *err)
{
	int result = hits_check(p, view, err);

	if (result == 0 && !has_scopes(p))
		return errmsg_set(err, -ENODATA,
				  "no sampled function has the debug information that a compiler's "
				  "profile needs; build with -g, for clang with "
				  "-fdebug-info-for-profiling too, and record again");
	return result;
}
