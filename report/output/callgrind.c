/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Callgrind's format, for KCachegrind and callgrind_annotate.  A "call" here is a sample. */

#include "report/base/memory.h"
#include "report/base/output.h"
#include "report/model/arcs.h"
#include "report/output/format.h"
#include "report/output/metadata.h"

#define NO_FILE "???"

/* Images, files and functions each have their own numbers. */
enum kind {
	KIND_IMAGE,
	KIND_FILE,
	KIND_FUNCTION,
	KINDS
};

struct writer {
	FILE *out;
	struct intern_set names[KINDS];
	const struct event **events;
	size_t event_count;
	const struct function *function; /* whose costs are being written */
	const char *file;
};

/*
 * With a number, so that no text can be taken for one.  KCachegrind ties a function's number to its
 * file and image, so namesakes need their own.
 */
static void write_name(struct writer *w, const char *key, enum kind kind, const char *text,
		       const void *scope)
{
	uint64_t number;
	bool is_new =
		format_number(&w->names[kind], memory_intern(text), (uintptr_t)scope, &number);

	fprintf(w->out, "%s=(%" PRIu64 ")", key, number);
	output_line(w->out, is_new ? " " : "", is_new ? text : "");
}

static const char *file_of(const struct function *f)
{
	return f->symbol && f->symbol->source.file ? f->symbol->source.file : NO_FILE;
}

static void move_to(struct writer *w, const struct stack_step *step)
{
	const char *file = step->source.file ? step->source.file : file_of(step->function);

	if (step->function != w->function) {
		w->function = step->function;
		w->file = file_of(w->function);
		putc('\n', w->out);
		write_name(w, "ob", KIND_IMAGE, w->function->image->name, NULL);
		write_name(w, "fl", KIND_FILE, w->file, NULL);
		write_name(w, "fn", KIND_FUNCTION, w->function->name, w->function);
	}
	if (file != w->file)
		write_name(w, file == file_of(w->function) ? "fe" : "fi", KIND_FILE, w->file = file,
			   NULL);
}

static void write_cost(struct writer *w, const struct stack_step *step,
		       const struct attribute_set *set, uint64_t count)
{
	fprintf(w->out, "0x%" PRIx64 " %u", step->address, step->source.line);
	for (size_t i = 0; i < w->event_count; i++)
		fprintf(w->out, " %" PRIu64, w->events[i] == set->event ? count : 0);
	putc('\n', w->out);
}

static void write_arc(struct writer *w, const struct arc *arc)
{
	const struct symbol *callee = arc->callee->symbol;

	move_to(w, &arc->call);
	write_name(w, "cob", KIND_IMAGE, arc->callee->image->name, NULL);
	write_name(w, "cfi", KIND_FILE, file_of(arc->callee), NULL);
	write_name(w, "cfn", KIND_FUNCTION, arc->callee->name, arc->callee);
	fprintf(w->out, "calls=%" PRIu64 " 0x%" PRIx64 " %u\n", MAX(arc->count, 1),
		callee ? callee->start : arc->callee_address, callee ? callee->source.line : 0);
	write_cost(w, &arc->call, arc->set, arc->count);
}

static void write_totals(const struct writer *w, const char *key)
{
	fputs(key, w->out);
	for (size_t i = 0; i < w->event_count; i++)
		fprintf(w->out, " %" PRIu64, w->events[i]->total);
	putc('\n', w->out);
}

static void write_header(const struct writer *w, const struct profile *p)
{
	fputs("# callgrind format\nversion: 1\ncreator: " PACKAGE_STRING "\n", w->out);
	metadata_print(w->out, &p->meta, "desc: ");
	fputs("positions: instr line\nevents:", w->out);
	for (size_t i = 0; i < w->event_count; i++) {
		fputs(isalpha((unsigned char)*w->events[i]->label) ? " " : " e", w->out);
		for (const char *at = w->events[i]->label; *at; at++)
			putc(isalnum((unsigned char)*at) ? *at : '_', w->out);
		fputs(profile_is_timed(p) ? "_us" : "", w->out);
	}
	putc('\n', w->out);
	write_totals(w, "summary:");
}

static int compare_arcs(const void *left, const void *right)
{
	const struct arc *a = *(struct arc *const *)left, *b = *(struct arc *const *)right;

	if (a->caller != b->caller)
		return COMPARE(a->caller->index, b->caller->index);
	return a->call.address != b->call.address ? COMPARE(a->call.address, b->call.address)
						  : COMPARE(a->callee->index, b->callee->index);
}

static void write_callgrind(FILE *out, const struct profile *p, const struct view *view)
{
	struct writer w = { .out = out };
	uint64_t count = 0;
	struct arcs arcs;

	w.events = profile_sampled_events(p, &w.event_count);
	write_header(&w, p);
	arcs_build(&arcs, p, view->demangle, ARCS_BY_CALL_SITE | ARCS_OUTERMOST);
	for (const struct sample *sample = p->samples, *end = sample + p->sample_count;
	     sample < end; sample++) {
		count += sample->count;
		if (sample + 1 < end && sample[1].at->image == sample->at->image &&
		    sample[1].at->symbol == sample->at->symbol &&
		    sample[1].at->address == sample->at->address &&
		    sample[1].context->set == sample->context->set)
			continue;
		stack_expand(&arcs.stack, sample);
		move_to(&w, arcs.stack.steps);
		write_cost(&w, arcs.stack.steps, sample->context->set, count);
		count = 0;
	}
	array_sort(arcs.items, arcs.count, sizeof(struct arc *), compare_arcs);
	for (size_t i = 0; i < arcs.count; i++)
		write_arc(&w, arcs.items[i]);
	write_totals(&w, "\ntotals:");
	for (int kind = 0; kind < KINDS; kind++)
		intern_clear(&w.names[kind]);
	arcs_free(&arcs);
	free(w.events);
}

const struct format callgrind_format = { .name = "callgrind",
					 .needs = RESOLVE_SYMBOLS | RESOLVE_LINES | RESOLVE_STACKS,
					 .layouts = 1 << LAYOUT_CALLGRAPH,
					 .write = write_callgrind };
