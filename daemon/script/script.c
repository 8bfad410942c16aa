/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/script/script.h"

#include "daemon/script/weave.h"
#include "libutil/os/clock.h"
#include "libutil/os/log.h"
#include "libutil/os/path.h"

#define MAX_DELAY_NS (20 * NS_PER_MS) /* after which a script says nothing of the sample */
#define PROMPT_NS (NS_PER_MS / 8)     /* within which it is not worth asking what the thread does */

/* Only the 64-bit layouts of the last two are known, and a board's flash is small. */
static const struct language *const languages[] = {
	&lua_language,
#if __SIZEOF_POINTER__ == 8
	&python_language,
	&perl_language,
#endif
};

bool scripts_init(struct scripts *s, struct htable *images, size_t depth, size_t memory)
{
	struct reading *r = &s->reading;

	r->functions = (struct script_functions){ .images = images, .memory = memory };
	r->limit = depth;
	r->calls = calloc(depth + 1, sizeof(*r->calls));
	r->anchors = calloc(depth + 1, sizeof(*r->anchors));
	s->edges = calloc(1, sizeof(*s->edges));
	return r->calls && r->anchors && s->edges;
}

void scripts_free(struct scripts *s)
{
	script_functions_clear(&s->reading.functions);
	script_memory_free(&s->reading.memory);
	free(s->reading.calls);
	free(s->reading.anchors);
	free(s->edges);
}

static void examine(const struct reading *r, size_t native)
{
	const struct frame *frame = &r->walk->frames[native];
	const struct mapping *m = maps_find(r->walk->maps, r->walk->natives[native].address);
	struct interpreter found = { 0 };
	struct probe probe;
	struct code *code;
	uint64_t linked;

	if (!m || m->image != frame->image)
		return;
	frame->image->was_examined = m->binary->kind != DB_IMAGE_FILE || !m->binary->set->local;
	if (frame->image->was_examined || !(code = rules_code(r->walk->rules, m, r->walk->tid)) ||
	    !code_address_of(code, frame->offset, &linked))
		return;
	found.text_shift = (uintptr_t)(linked - frame->offset);
	frame->image->was_examined = true;
	probe_open(&probe, code,
		   m->binary == r->thread->process->app ||
			   strstr(path_base(m->binary->path), "lua"));
	for (size_t i = 0; !found.language && i < ARRAY_SIZE(languages); i++)
		found.language = languages[i]->recognize(&probe, &found) ? languages[i] : NULL;
	if (!found.language || !(frame->image->interpreter = malloc(sizeof(found))))
		return;
	found.layout = code->elf.wide == (sizeof(void *) == 8) ? found.layout : NULL;
	*frame->image->interpreter = found;
	if (!found.layout)
		log_line("%s has a version of %s that is not known, so its stacks have only native "
			 "frames",
			 m->binary->path, found.language->name);
}

/*
 * On a busy CPU the collector may get its turn only when the thread goes to sleep.  A script is
 * then always found in the function that sleeps, wherever it was sampled.
 */
static bool is_too_late(const struct reading *r)
{
	uint64_t now = clock_ns();
	struct proc_stat stat;

	if (now > r->walk->time + MAX_DELAY_NS)
		return true;
	return FULL_BUILD && now > r->walk->time + PROMPT_NS && !r->walk->is_of_wait &&
	       !r->callers->capture && procfs_read_stat(r->walk->tid, &stat) && stat.state != 'R';
}

static void read_script(struct reading *r, size_t native)
{
	r->image = r->walk->frames[native].image;
	r->interpreter = r->image->interpreter;
	r->bias = (uintptr_t)(r->walk->natives[native].address - r->walk->frames[native].offset) -
		  r->interpreter->text_shift;
	r->count = r->group_count = 0;
	r->is_captured = r->is_partial = r->has_dropped = false;
	r->is_late = !r->callers->is_held;
	script_functions_trim(&r->functions);
	script_memory_begin(&r->memory, r->walk->tid);
	r->memory.is_closed = r->is_late && is_too_late(r);
	r->interpreter->language->read(r);
}

/* Where one interpreter has called another, the inner one is shown. */
enum stat_id scripts_add_frames(struct scripts *s, struct walk *w, size_t first_native,
				struct thread *thread, const struct callers *callers,
				enum db_stack_end *end)
{
	enum stat_id outcome = STAT_COUNT;
	struct reading *r = &s->reading;
	const struct image *tried = NULL;

	r->thread = thread;
	r->callers = callers;
	r->walk = w;
	r->first_native = first_native;
	r->is_native_whole = *end == DB_STACK_WHOLE;
	for (size_t i = first_native; i < w->count; i++) {
		struct image *image = w->frames[i].image;

		if (unlikely(!image->was_examined))
			examine(r, i);
		if (likely(!image->interpreter) || image == tried)
			continue;
		tried = image;
		if (!image->interpreter->layout) {
			outcome = STAT_SCRIPTS_UNKNOWN;
			continue;
		}
		read_script(r, i);
		if (r->is_late && !edges_propose(s->edges, r)) {
			read_script(r, i);
			edges_confirm(s->edges, r);
		}
		if (!r->has_dropped && !reading_has_loop(r))
			continue;
		s->read_at = w->time;
		s->read_late_at = r->is_late ? w->time : s->read_late_at;
		if (weave_insert(r) && r->is_partial)
			*end = DB_STACK_TOO_DEEP;
		return r->has_dropped ? STAT_SCRIPTS_MISSED : STAT_SCRIPTS_READ;
	}
	return outcome;
}
