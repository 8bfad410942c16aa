/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/collect/callgraph.h"

#include "daemon/collect/collector.h"
#include "daemon/host/machine.h"

bool callgraph_init(struct callgraph *g, const struct settings *settings)
{
	struct store_limits limits;

	if (!settings->callgraph)
		return true;
	limits = machine_store_limits();
	/* A depth of 1 meant one caller to OProfile. */
	g->depth = (size_t)MAX(settings->callgraph, 2);
	g->frame_pointers_only = settings->unwind_by_fp;
	g->frames = calloc(g->depth, sizeof(*g->frames));
	rules_init(&g->rules, limits.memory, limits.open_files);
	return g->frames;
}

void callgraph_free(struct callgraph *g)
{
	rules_free(&g->rules);
	free(g->frames);
}

static enum db_stack_end walk_kernel(struct collector *c, const struct sample *s, struct walk *w)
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
		place = kernel_place(&c->kernel, is_entry ? address : address - 2, s->time);
		image = kernel_image_of(&c->kernel, place, c->store.session);
		if (!image)
			return DB_STACK_CUT;
		/* Looking up the next address may show that this module has gone. */
		w->frames[w->count++] = (struct frame){ image_get(image), place.offset, 0, 0 };
	}
	return s->callers->kernel_cut ? DB_STACK_CUT : DB_STACK_WHOLE;
}

static enum db_stack_end walk_user(const struct sample *s, struct walk *w)
{
	const struct callers *callers = s->callers;
	struct frame leaf = w->frames[0];
	enum db_stack_end end;

	if (!callers->registers)
		return walk_chain(w, callers);
	if (s->mode == SAMPLE_KERNEL)
		return walk_registers(w, callers);
	/* The walk finds the leaf again, unless the mappings have changed since. */
	w->count = 0;
	end = walk_registers(w, callers);
	if (!w->count || w->frames[0].image != leaf.image) {
		w->count = 1;
		end = DB_STACK_CUT;
	}
	w->frames[0] = leaf;
	return end;
}

void callgraph_count(struct collector *c, const struct sample *s, struct thread *thread,
		     uint32_t context, struct frame leaf)
{
	struct callgraph *g = &c->callgraph;
	struct walk w = { .rules = &g->rules,
			  .maps = &thread->process->maps,
			  .tid = s->tid,
			  .time = s->time,
			  .frame_pointers_only = g->frame_pointers_only,
			  .frames = g->frames,
			  .count = 1,
			  .limit = g->depth };
	struct db_owner process = DB_NO_OWNER;
	uint64_t overflows = g->rules.overflows;
	enum db_stack_end end;
	size_t in_kernel;

	if (s->callers->dropped) {
		collector_books(c)->n[STAT_STACKS_DROPPED] += s->weight;
		return;
	}
	w.frames[0] = leaf;
	image_get(leaf.image);
	end = walk_kernel(c, s, &w);
	in_kernel = w.count;
	if (end == DB_STACK_WHOLE && s->callers->has_user_side)
		end = walk_user(s, &w);
	process.region_tgid = thread->process->tgid;
	for (size_t i = 0; i < w.count && !process.region_key; i++)
		if (w.frames[i].region_end)
			process.region_key = jitmaps_key(&c->jitmaps, thread->process);
	collector_books(c)->n[STAT_RULE_OVERFLOWS] += g->rules.overflows - overflows;
	store_count_stack(&c->store, context, end, w.frames, w.count, &process, s->weight);
	while (in_kernel)
		image_put(w.frames[--in_kernel].image);
}
