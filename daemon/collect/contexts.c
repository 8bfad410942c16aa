/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/collect/contexts.h"

#include "daemon/tasks/about.h"
#include "libutil/config/settings.h"

#define ALLOWANCE_SHARE 8 /* of the memory for counts */
#define CONTEXT_OVERHEAD 64
#define MAX_ANCESTORS 8
#define SKETCH_SIZE 4096
#define LEAST_COMMON 16	 /* samples, and... */
#define COMMON_SHARE 512 /* ...one in this many of those that were sketched */

static void begin_batch(struct contexts *c)
{
	c->began_ms = c->store->began_ms;
	c->spent = 0;
	c->sketched = 0;
	contexts_free(c);
}

/* Returns whether it has. */
static bool fold_if_rare(struct contexts *c, const char **value, uint32_t samples)
{
	uint32_t *seen = c->sketch ? &c->sketch[hash_string(0, *value) % SKETCH_SIZE] : NULL;

	if (seen)
		*seen += MIN(samples, UINT32_MAX - *seen);
	if (!**value || (seen && *seen > LEAST_COMMON + c->sketched / COMMON_SHARE))
		return false;
	*value = DB_OTHERS;
	return true;
}

/* Returns whether any value was folded.  The name of a thread that is kept apart never is. */
static bool keep_to_allowance(struct contexts *c, struct db_context *context, uint32_t samples)
{
	const char **values[] = { &context->process, &context->command, &context->cgroup,
				  &context->user, &context->thread };
	size_t count = ARRAY_SIZE(values) - (c->separate & SEPARATE_THREAD ? 1 : 0);
	bool has_folded = false;

	if (c->began_ms != c->store->began_ms)
		begin_batch(c);
	if (c->spent < c->store->limits.memory / ALLOWANCE_SHARE) {
		c->spent += CONTEXT_OVERHEAD + c->store->scratch.size;
		return false;
	}
	c->sketch = c->sketch ? c->sketch : calloc(SKETCH_SIZE, sizeof(*c->sketch));
	c->sketched += samples;
	for (size_t i = 0; i < count; i++)
		has_folded |= fold_if_rare(c, values[i], samples);
	store_stats(c->store)->n[STAT_FOLDED] += has_folded ? samples : 0;
	return has_folded;
}

int contexts_find(struct contexts *c, const struct sample *s, struct thread *thread, bool under_app,
		  const struct mapping *region)
{
	struct db_context context = s->attributes ? *s->attributes : DB_NO_CONTEXT;
	struct process *process = thread->process;
	uint64_t until = c->wanted ? about_describe(c->tasks, thread, s->time, c->wanted, &context)
				   : UINT64_MAX;
	int number;

	if (under_app && process->app)
		context.app = process->app->path;
	/* A thread that is being reaped has no number left, and goes with the idle task. */
	if (c->separate & SEPARATE_THREAD) {
		context.tgid = process->tgid == DB_NONE ? 0 : process->tgid;
		context.tid = thread->tid == DB_NONE ? context.tgid : thread->tid;
		context.thread = thread->comm;
	}
	if (region) {
		context.region_tgid = process->tgid;
		context.region_start = region->start;
		context.region_end = region->end;
		context.region_key = jitmaps_key(c->jitmaps, process);
	}
	number = store_find_context(c->store, &context);
	if (number < 0 && c->wanted && keep_to_allowance(c, &context, s->count))
		until = 0;
	number = number < 0 ? store_context(c->store, &context) : number;
	thread->contexts[under_app] = (struct cached_context){
		number < 0 || region || s->attributes ? 0 : c->store->epoch, (uint32_t)number, until
	};
	return number;
}

/* A process that has gone may still be known to descend from one that is selected. */
static bool judge(struct contexts *c, struct process *process, uint64_t time, unsigned ancestors)
{
	const struct selection *s = c->selection;
	struct process_about *about = &process->about;
	struct process *parent;
	bool is_hereditary = s->has_children || s->pid_count;

	if (about->is_selected_for_good || time < about->judged_until)
		return about->is_selected_for_good || about->is_selected;
	about->judged_until = about_refresh(c->tasks, process, time);
	about->is_selected =
		selection_matches(s, process->tgid, about->name,
				  process->app ? process->app->path : NULL, about->cgroup) ||
		(is_hereditary && ((ancestors && about->parent &&
				    (parent = tasks_find_process(c->tasks, about->parent)) &&
				    judge(c, parent, time, ancestors - 1)) ||
				   selection_includes(s, process->tgid)));
	about->is_selected_for_good = about->is_selected && is_hereditary;
	return about->is_selected;
}

bool contexts_selects(struct contexts *c, struct process *process, uint64_t time)
{
	return judge(c, process, time, MAX_ANCESTORS);
}

void contexts_free(struct contexts *c)
{
	free(c->sketch);
	c->sketch = NULL;
}
