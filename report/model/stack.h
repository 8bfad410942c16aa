/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Expands a sample's stack into the functions that it passes through. */
#ifndef TALLY_REPORT_MODEL_STACK_H
#define TALLY_REPORT_MODEL_STACK_H

#include "report/model/profile.h"
#include "report/symbols/demangle.h"

#define STACK_CUT_SHORT "[cut short]"

/* What a report keeps apart as one function.  Code with no name is one for each image. */
struct function {
	struct image *image;
	const struct symbol *symbol; /* or NULL */
	const char *app;
	const char *name;    /* demangled; without a symbol, that of the image in brackets */
	struct location *at; /* where it was first met, for samples that stand for all of it */
	uint32_t label;	     /* belongs to the stack's user; 0 at first */
	size_t index;	     /* they are numbered as they are met */
	size_t seen_in;	     /* for stack_is_first_visit() */
};

struct stack_step {
	struct function *function;
	uint64_t address;
	struct source_line source;
	bool inlined; /* in the next */
};

/* A zeroed one is ready, but for the first three fields. */
struct stack {
	const struct profile *profile;
	enum demangle_mode demangle;
	bool by_app; /* one function in two applications is two */

	struct stack_step *steps; /* innermost first */
	size_t depth, room;
	bool cut_short;

	struct intern_set functions;
	size_t expansions;
	unsigned serial;
};

/* Sets the steps.  A sample with no stack has only its own, and is not cut short. */
void stack_expand(struct stack *s, const struct sample *sample);

/* Sets the steps to those of one frame: its function, and any that it was inlined in. */
void stack_expand_frame(struct stack *s, struct location *location);

/*
 * With its name, what pairs a function with itself in another build: the base name of its image,
 * as two builds are often in two folders.  Interned.
 */
const char *stack_function_file(const struct function *function);

/* Its name for a layout that shows the file beside it: that of a script lacks the "(FILE)". */
const char *stack_function_bare_name(const struct function *function);

/* A sample of the function as a whole, with no count yet. */
struct sample stack_sample_of(const struct function *function, struct attribute_set *set);

/* True once for each function in each expansion, so that recursion counts once. */
static inline bool stack_is_first_visit(const struct stack *s, struct function *function)
{
	bool first = function->seen_in != s->expansions;

	function->seen_in = s->expansions;
	return first;
}

void stack_free(struct stack *s);

/* Gives each function samples whose "total" is of the samples in it and in all that it calls. */
void stack_add_totals(struct profile *p);

/*
 * Moves each sample to the innermost of its frames that is in its program's own image, if it has
 * one.  Then drops all stacks, and merges as MERGE_LIB does.
 */
void stack_charge_to_program(struct profile *p);

/* Keeps the samples whose stacks pass through any of the named functions. */
void stack_filter(struct profile *p, const struct strlist *names);

#endif
