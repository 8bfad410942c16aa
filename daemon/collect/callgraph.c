/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/collect/callgraph.h"

#include "daemon/host/machine.h"

bool callgraph_init(struct callgraph *g, const struct settings *settings)
{
	struct store_limits limits;
	size_t script_depth;

	if (!settings->callgraph)
		return true;
	limits = machine_store_limits();
	/* A depth of 1 meant one caller to OProfile. */
	g->depth = (size_t)MAX(settings->callgraph, 2);
	g->own_tgid = (uint32_t)getpid();
	g->frame_pointers_only = settings->unwind == UNWIND_FP;
	script_depth = MIN(g->depth, DB_MAX_DEPTH - g->depth);
	g->frames = calloc(g->depth + script_depth, sizeof(*g->frames));
	g->natives = calloc(g->depth, sizeof(*g->natives));
	rules_init(&g->rules, limits.memory, limits.open_files);
	return scripts_init(&g->scripts, g->images, script_depth, limits.memory) && g->frames &&
	       g->natives;
}

void callgraph_free(struct callgraph *g)
{
	rules_free(&g->rules);
	scripts_free(&g->scripts);
	free(g->frames);
	free(g->natives);
}

static enum db_stack_end walk_kernel(struct callgraph *g, const struct sample *s, struct walk *w)
{
	for (size_t i = 0; i < s->callers->kernel_count; i++) {
		uint64_t address = s->callers->kernel[i];
		bool is_entry = i + 1 == s->callers->kernel_count && !s->callers->kernel_cut;
		struct kernel_place place;
		struct image *image;

		if (!address)
			return DB_STACK_CUT;
		if (w->count == w->limit)
			return DB_STACK_TOO_DEEP;
		/*
		 * Thumb sets the lowest bit, and elsewhere no call is shorter than two bytes.  But
		 * entry code makes its return address by hand, and what comes before that may be
		 * anything.
		 */
		place = kernel_place(g->kernel, is_entry ? address : address - 2, s->time);
		image = kernel_image_of(g->kernel, place, g->store->session);
		if (!image)
			return DB_STACK_CUT;
		/* Looking up the next address may show that this module has gone. */
		w->frames[w->count++] =
			(struct frame){ .image = image_get(image), .offset = place.offset };
	}
	return s->callers->kernel_cut ? DB_STACK_CUT : DB_STACK_WHOLE;
}

static enum db_stack_end walk_user(const struct sample *s, struct walk *w)
{
	const struct callers *callers = s->callers;
	struct frame leaf = w->frames[0];
	enum db_stack_end end, (*walk)(struct walk *, const struct callers *) =
				       callers->walk ? callers->walk : walk_registers;

	if (!callers->registers)
		return walk_chain(w, callers);
	/* Where the pc is the only register, the chain goes on from there. */
	if (s->mode == SAMPLE_KERNEL && FULL_BUILD &&
	    callers->registers->known == UINT64_C(1) << SLOT_PC) {
		size_t in_kernel = w->count;

		end = walk_registers(w, callers);
		return end == DB_STACK_CUT && w->count > in_kernel ? walk_chain(w, callers) : end;
	}
	if (s->mode == SAMPLE_KERNEL)
		return walk(w, callers);
	/* The walk finds the leaf again, unless the mappings have changed since. */
	w->count = 0;
	end = walk(w, callers);
	if (!w->count || w->frames[0].image != leaf.image) {
		w->count = 1;
		end = DB_STACK_CUT;
	}
	w->frames[0] = leaf;
	return end;
}

/* They go outside the native frames, and reach the script's entry. */
static enum db_stack_end add_script(struct callgraph *g, const struct callers *callers,
				    struct walk *w)
{
	for (const struct script_frame *f = callers->script;
	     f < callers->script + callers->script_count; f++) {
		struct image *file;

		if (w->count == w->limit)
			return DB_STACK_TOO_DEEP;
		if (!(file = image_find(g->images, &(struct db_image){ .kind = DB_IMAGE_SCRIPT,
								       .name = f->file })))
			return DB_STACK_CUT;
		w->frames[w->count++] =
			(struct frame){ .image = file, .offset = f->line, .function = f->function };
	}
	return DB_STACK_WHOLE;
}

static void read_script(struct callgraph *g, const struct sample *s, struct thread *thread,
			struct walk *w, enum db_stack_end *end)
{
	size_t first = s->mode == SAMPLE_KERNEL ? g->in_kernel : 0;
	const struct intern_set *functions = &g->scripts.reading.functions.known;
	uint32_t known = intern_count(functions);
	enum stat_id outcome = scripts_add_frames(&g->scripts, w, first, thread, s->callers, end);

	g->novelties += outcome == STAT_SCRIPTS_MISSED || intern_count(functions) != known;
	if (outcome != STAT_COUNT)
		store_stats(g->store)->n[outcome] += MAX(s->count, 1);
}

void callgraph_walk(struct callgraph *g, const struct sample *s, struct thread *thread,
		    struct frame leaf, struct batch_stack *out)
{
	struct walk w = { .rules = &g->rules,
			  .maps = &thread->process->maps,
			  .tid = s->tid,
			  .time = s->time,
			  .is_of_wait = !s->count,
			  .frame_pointers_only = g->frame_pointers_only,
			  .jit_omits_frame_pointers = runtimes_omits_frame_pointers(
				  &thread->process->jit, thread->process->tgid),
			  .frames = g->frames,
			  .natives = g->natives,
			  .count = 1,
			  .limit = g->depth };
	struct batch_stack stack = { .frames = g->frames,
				     .tgid = thread->process->tgid,
				     .weight = { s->count, s->value } };
	uint64_t overflows = g->rules.overflows;

	w.frames[0] = leaf;
	image_get(leaf.image);
	stack.end = s->mode == SAMPLE_USER ? DB_STACK_WHOLE : walk_kernel(g, s, &w);
	g->in_kernel = w.count;
	/* On a slow board, finding rules for our own code would bring ever more samples of it. */
	if (stack.end == DB_STACK_WHOLE && s->callers->has_user_side)
		stack.end = !FULL_BUILD && s->tgid == g->own_tgid ? DB_STACK_CUT : walk_user(s, &w);
	if (w.missed && thread->process->app && thread->process->app->set->local)
		holes_fill(&g->holes, s, w.missed);
	store_stats(g->store)->n[STAT_STACKS_CUT_IN_JVM] += w.ended_in_jit ? s->count : 0;
	if (s->callers->script_count)
		stack.end = add_script(g, s->callers, &w);
	else if (s->callers->registers)
		read_script(g, s, thread, &w, &stack.end);
	stack.depth = w.count;
	for (size_t i = 0; i < w.count && !stack.jit_key; i++)
		if (w.frames[i].region_end)
			stack.jit_key = jitmaps_key(g->jitmaps, thread->process);
	store_stats(g->store)->n[STAT_RULE_OVERFLOWS] += g->rules.overflows - overflows;
	*out = stack;
}

void callgraph_release(const struct callgraph *g, const struct batch_stack *stack)
{
	for (size_t i = 0; i < stack->depth; i++)
		if (i < g->in_kernel || stack->frames[i].function)
			image_put(stack->frames[i].image);
}

void callgraph_count(struct callgraph *g, const struct sample *s, struct thread *thread,
		     uint32_t tag, struct frame leaf)
{
	struct batch_stack stack;

	if (s->callers->dropped) {
		store_stats(g->store)->n[STAT_STACKS_DROPPED] += s->count;
		return;
	}
	callgraph_walk(g, s, thread, leaf, &stack);
	store_count_stack(g->store, tag, &stack);
	if (g->watchers->count && s->event == 0)
		watchers_tell_callers(g->watchers, thread->process, stack.frames + 1,
				      stack.depth - 1);
	callgraph_release(g, &stack);
}
