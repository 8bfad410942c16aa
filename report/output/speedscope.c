/* SPDX-License-Identifier: GPL-2.0-or-later */
/* speedscope's own format: a profile for each event, thread, CPU and host that was kept apart. */

#include "report/base/memory.h"
#include "report/model/stack.h"
#include "report/output/format.h"

static const char *name_of(const struct sample *sample, const struct grouping *by)
{
	const struct attribute_set *set = sample->context->set;
	struct buf name = { 0 };

	buf_add_text(&name, set->event->label);
	for (size_t i = 0; i < by->count; i++)
		buf_printf(&name, "%s%s", i ? ", " : " in ",
			   tree_heading(set->attributes, by->attributes[i]));
	if (by->count)
		return memory_intern_taken(buf_take(&name));
	if (set->origin)
		buf_printf(&name, " on %s", set->origin->host);
	if (set->attributes->tgid != DB_NONE)
		buf_printf(&name, " in %s-%" PRIu32, sample->context->attributes->thread,
			   set->attributes->tid != DB_NONE ? set->attributes->tid
							   : set->attributes->tgid);
	if (set->attributes->cpu != DB_NONE)
		buf_printf(&name, " on CPU %" PRIu32, set->attributes->cpu);
	return memory_intern_taken(buf_take(&name));
}

/* A thread's number may have been reused, or its name changed. */
static int compare_profiles(const struct sample *a, const struct sample *b)
{
	if (a->context->set != b->context->set)
		return COMPARE(a->context->set->index, b->context->set->index);
	return a->context->attributes->tid == DB_NONE
		       ? 0
		       : strcmp(a->context->attributes->thread, b->context->attributes->thread);
}

static int compare_sets(const void *left, const void *right)
{
	const struct sample *a = *(const struct sample *const *)left,
			    *b = *(const struct sample *const *)right;
	int order = compare_profiles(a, b);

	return order ? order : COMPARE(a, b);
}

/* Frame 0 is the mark for stacks that are cut short. */
static void write_profile(FILE *out, struct stack *stack, const struct sample *const *members,
			  size_t count, const struct grouping *by)
{
	uint64_t total = 0;

	for (size_t i = 0; i < count; i++)
		total += members[i]->count;
	fprintf(out, "{\"type\": \"sampled\", \"unit\": \"%s\", \"name\": ",
		profile_is_timed(stack->profile) ? "microseconds" : "none");
	text_print_json(out, memory_harmless(name_of(members[0], by)));
	fprintf(out, ", \"startValue\": 0, \"endValue\": %" PRIu64 ",\n\"samples\": [", total);
	for (size_t i = 0; i < count; i++) {
		stack_expand(stack, members[i]);
		fprintf(out, "%s[%s", i ? ",\n" : "", stack->cut_short ? "0," : "");
		for (size_t at = stack->depth; at--;)
			fprintf(out, "%zu%c", stack->steps[at].function->index + 1, at ? ',' : ']');
	}
	fputs("],\n\"weights\": [", out);
	for (size_t i = 0; i < count; i++)
		fprintf(out, "%s%" PRIu64, i ? "," : "", members[i]->count);
	fputs("]}", out);
}

static void write_frame(FILE *out, const struct function *f)
{
	bool has_source = f->symbol && f->symbol->source.file;

	fputs(",\n{\"name\": ", out);
	text_print_json(out, memory_harmless(f->name));
	fputs(", \"file\": ", out);
	text_print_json(out, memory_harmless(has_source ? f->symbol->source.file : f->image->name));
	if (has_source)
		fprintf(out, ", \"line\": %u", f->symbol->source.line);
	putc('}', out);
}

static void write_speedscope(FILE *out, const struct profile *p, const struct view *view)
{
	const struct sample **members = memory_zeroed(p->sample_count, sizeof(struct sample *));
	struct stack stack = { .profile = p, .demangle = view->demangle };

	for (size_t i = 0; i < p->sample_count; i++)
		members[i] = &p->samples[i];
	array_sort(members, p->sample_count, sizeof(struct sample *), compare_sets);
	/* speedscope knows its format by this. */
	fputs("{\"$schema\": \"https://www.speedscope.app/file-format-schema.json\",\n"
	      "\"exporter\": \"" PACKAGE_STRING "\", \"name\": \"Tally\",\n\"profiles\": [",
	      out);
	for (size_t first = 0, end; first < p->sample_count; first = end) {
		for (end = first;
		     end < p->sample_count && !compare_profiles(members[end], members[first]);)
			end++;
		fputs(first ? ",\n" : "", out);
		write_profile(out, &stack, members + first, end - first, &view->by);
	}
	fputs("],\n\"shared\": {\"frames\": [{\"name\": \"" STACK_CUT_SHORT "\"}", out);
	for (size_t i = 0; i < intern_count(&stack.functions); i++)
		write_frame(out, intern_item(&stack.functions, i));
	fputs("]}}\n", out);
	stack_free(&stack);
	free(members);
}

const struct format speedscope_format = { .name = "speedscope",
					  .needs = RESOLVE_SYMBOLS | RESOLVE_STACKS,
					  .layouts = 1 << LAYOUT_CALLGRAPH,
					  .has_headings = true,
					  .write = write_speedscope };
