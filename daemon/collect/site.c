/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/collect/site.h"

#include "daemon/tasks/about.h"

struct wait_site {
	uint32_t tgid, tid, cpu;
	bool under_app, has_stack;
	struct batch_stack stack;
	struct frame frames[]; /* each with a reference to its image */
};

/* Makes the frames of its stack its own.  The names of a script's functions follow them. */
static void keep_frames(struct wait_site *site)
{
	char *names = (char *)(site->frames + site->stack.depth);

	for (size_t i = 0; i < site->stack.depth; i++) {
		struct frame *frame = &site->frames[i];

		*frame = site->stack.frames[i];
		image_get(frame->image);
		if (frame->function) {
			size_t size = strlen(frame->function) + 1;

			frame->function = memcpy(names, frame->function, size);
			names += size;
		}
	}
	site->stack.frames = site->frames;
}

struct wait_site *site_make(struct collector *c, const struct sample *s, struct thread *thread,
			    bool under_app, struct frame leaf)
{
	bool has_stack = s->callers && !s->callers->dropped;
	struct batch_stack stack = { .frames = &leaf, .depth = 1 };
	struct wait_site *site;
	size_t name_bytes = 0;

	/* By the end of the wait, it may be exiting. */
	if (c->contexts.wanted)
		about_refresh(&c->tasks, thread->process, s->time);
	if (has_stack)
		callgraph_walk(&c->callgraph, s, thread, leaf, &stack);
	for (size_t i = 0; i < stack.depth; i++)
		name_bytes += stack.frames[i].function ? strlen(stack.frames[i].function) + 1 : 0;
	site = malloc(sizeof(*site) + stack.depth * sizeof(leaf) + name_bytes);
	if (site) {
		*site = (struct wait_site){ s->tgid, s->tid, s->cpu, under_app, has_stack, stack };
		keep_frames(site);
	}
	if (has_stack)
		callgraph_release(&c->callgraph, &stack);
	return site;
}

void sink_free_site(struct wait_site *site)
{
	for (size_t i = 0; site && i < site->stack.depth; i++)
		image_put(site->frames[i].image);
	free(site);
}

static void count(struct collector *c, const struct wait_site *site, const struct sample *s)
{
	struct thread *thread = tasks_thread(&c->tasks, s->tgid, s->tid);
	struct mapping region = { .start = site->frames->region_start,
				  .end = site->frames->region_end };
	struct batch_stack stack = site->stack;
	int context = thread ? contexts_find(&c->contexts, s, thread, site->under_app,
					     region.end ? &region : NULL)
			     : -1;
	uint32_t tag = batch_tag(&c->store.live, (uint32_t)context, s->event, s->cpu);
	uint64_t *stats = store_stats(&c->store)->n;

	stats[STAT_TAKEN]++;
	stats[STAT_LOST_MEMORY] += context < 0;
	if (context < 0 ||
	    !store_count(&c->store, site->frames->image, tag, site->frames->offset, 1, s->value))
		return;
	stats[STAT_WAITS]++;
	stack.weight = (struct stack_weight){ 1, s->value };
	if (site->has_stack)
		store_count_stack(&c->store, tag, &stack);
}

void sink_wait(struct sink *sink, const struct wait_site *site, enum thread_state state,
	       uint64_t from, uint64_t to)
{
	static const char names[][10] = { [THREAD_RUNNING] = DB_RUNNING,
					  [THREAD_RUNNABLE] = "runnable",
					  [THREAD_SLEEPING] = "sleeping",
					  [THREAD_DISK] = "disk",
					  [THREAD_UNSEEN] = DB_UNKNOWN };
	struct collector *c = collector_of(sink);
	struct db_context attributes = DB_NO_CONTEXT;
	struct sample s = { .time = from,
			    .event = c->store.run->event_count - 1,
			    .count = 1,
			    .tgid = site->tgid,
			    .tid = site->tid,
			    .cpu = site->cpu,
			    .attributes = &attributes };

	attributes.state = names[state];
	for (; s.time < to; s.time += s.value) {
		uint64_t window_end = store_enter_time(&c->store, s.time);

		s.value = MIN(window_end, to) - s.time;
		count(c, site, &s);
	}
}
