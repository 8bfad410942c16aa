/* SPDX-License-Identifier: GPL-2.0-or-later */
/* speedscope's own format: a profile for each event, thread, CPU and host that was kept apart. */

#include "report/base/memory.h"
#include "report/model/stack.h"
#include "report/output/format.h"

static const char *name_of(const struct leaf *leaf)
{
	const struct class *class = leaf->class;
	struct buf name = { 0 };

	buf_add_text(&name, class->event->label);
	if (class->origin)
		buf_printf(&name, " on %s", class->origin->host);
	if (class->tgid != DB_NONE)
		buf_printf(&name, " in %s-%" PRIu32, leaf->thread,
			   class->tid != DB_NONE ? class->tid : class->tgid);
	if (class->cpu != DB_NONE)
		buf_printf(&name, " on CPU %" PRIu32, class->cpu);
	return memory_intern_taken(buf_take(&name));
}

/* A thread's number may have been reused, or its name changed. */
static int compare_profiles(const struct leaf *a, const struct leaf *b)
{
	if (a->class != b->class)
		return COMPARE(a->class->index, b->class->index);
	return a->class->tid == DB_NONE ? 0 : strcmp(a->thread, b->thread);
}

static int compare_classes(const void *left, const void *right)
{
	const struct leaf *a = *(const struct leaf *const *)left,
			  *b = *(const struct leaf *const *)right;
	int order = compare_profiles(a, b);

	return order ? order : COMPARE(a, b);
}

/* Frame 0 is the mark for stacks that are cut short. */
static void write_profile(FILE *out, struct stack *stack, const struct leaf *const *leaves,
			  size_t count)
{
	uint64_t total = 0;

	for (size_t i = 0; i < count; i++)
		total += leaves[i]->count;
	fputs("{\"type\": \"sampled\", \"unit\": \"none\", \"name\": ", out);
	text_print_json(out, memory_harmless(name_of(leaves[0])));
	fprintf(out, ", \"startValue\": 0, \"endValue\": %" PRIu64 ",\n\"samples\": [", total);
	for (size_t i = 0; i < count; i++) {
		stack_expand(stack, leaves[i]);
		fprintf(out, "%s[%s", i ? ",\n" : "", stack->cut_short ? "0," : "");
		for (size_t at = stack->depth; at--;)
			fprintf(out, "%zu%c", stack->steps[at].function->index + 1, at ? ',' : ']');
	}
	fputs("],\n\"weights\": [", out);
	for (size_t i = 0; i < count; i++)
		fprintf(out, "%s%" PRIu64, i ? "," : "", leaves[i]->count);
	fputs("]}", out);
}

static void write_frame(FILE *out, const struct function *f)
{
	bool has_source = f->symbol && f->symbol->location.file;

	fputs(",\n{\"name\": ", out);
	text_print_json(out, memory_harmless(f->name));
	fputs(", \"file\": ", out);
	text_print_json(out,
			memory_harmless(has_source ? f->symbol->location.file : f->image->name));
	if (has_source)
		fprintf(out, ", \"line\": %u", f->symbol->location.line);
	putc('}', out);
}

static void write_speedscope(FILE *out, const struct profile *p, const struct view *view)
{
	const struct leaf **leaves = memory_zeroed(p->leaf_count, sizeof(struct leaf *));
	struct stack stack = { .profile = p, .demangle = view->demangle };

	for (size_t i = 0; i < p->leaf_count; i++)
		leaves[i] = &p->leaves[i];
	array_sort(leaves, p->leaf_count, sizeof(struct leaf *), compare_classes);
	/* speedscope knows its format by this. */
	fputs("{\"$schema\": \"https://www.speedscope.app/file-format-schema.json\",\n"
	      "\"exporter\": \"" PACKAGE_STRING "\", \"name\": \"Tally\",\n\"profiles\": [",
	      out);
	for (size_t first = 0, end; first < p->leaf_count; first = end) {
		for (end = first;
		     end < p->leaf_count && !compare_profiles(leaves[end], leaves[first]);)
			end++;
		fputs(first ? ",\n" : "", out);
		write_profile(out, &stack, leaves + first, end - first);
	}
	fputs("],\n\"shared\": {\"frames\": [{\"name\": \"" STACK_CUT_SHORT "\"}", out);
	for (size_t i = 0; i < stack.function_count; i++)
		write_frame(out, stack.functions[i]);
	fputs("]}}\n", out);
	stack_free(&stack);
	free(leaves);
}

const struct format speedscope_format = { .name = "speedscope",
					  .needs = RESOLVE_SYMBOLS | RESOLVE_STACKS,
					  .layouts = 1 << LAYOUT_CALLGRAPH,
					  .write = write_speedscope };
