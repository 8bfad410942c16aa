/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/script/weave.h"

static bool holds(const struct reading *r, size_t native, uintptr_t address)
{
	const struct native_frame *f = &r->walk->natives[native];

	return !address || !f->sp ||
	       (address >= f->sp &&
		(native + 1 == r->walk->count || !f[1].sp || address < f[1].sp));
}

/*
 * The two sides are counted from the outside if both have it, as the innermost call may be just
 * beginning or ending, or may have changed since the sample.
 */
void weave_pair(struct reading *r, size_t first_group, size_t first_native, size_t end_native,
		bool is_whole)
{
	size_t groups, loops = 0, native = first_native, passed = 0, skipped_loops = 0;

	if (r->count && r->calls[r->count - 1].group == r->group_count && !reading_end_group(r, 0))
		while (r->count && r->calls[r->count - 1].group == r->group_count)
			r->count--;
	for (size_t i = first_native; i < end_native; i++)
		loops += reading_is_loop(r, i);
	groups = r->group_count - first_group;
	if (is_whole && !r->is_partial && loops > groups)
		skipped_loops = loops - groups;
	else if (is_whole && !r->is_partial && !r->interpreter->language->has_loose_groups)
		first_group += groups - loops;
	r->has_dropped |= r->is_late && skipped_loops;
	/* Frames that have been placed further in would get the wrong caller. */
	for (size_t i = 0; skipped_loops && i < r->count; i++)
		r->calls[i].outside = 0;

	for (struct script_call *call = r->calls; loops && call < r->calls + r->count; call++) {
		size_t wanted = call->group - first_group + skipped_loops + 1;

		if (call->group < first_group)
			continue;
		while (passed < MIN(wanted, loops))
			passed += reading_is_loop(r, native++);
		call->outside = wanted <= loops || is_whole ? native : end_native;
		if (wanted <= loops && !holds(r, native - 1, r->anchors[call->group]))
			call->outside = 0;
	}
}

static bool refers_to(const struct script_call *call, uintptr_t word)
{
	return word == call->witness || word - call->function->code < call->function->code_size;
}

/* Whether a register or a word of the stack referred to this call at the sample. */
static bool was_running(const struct reading *r, const struct script_call *call)
{
	const struct registers *regs = r->callers->registers;
	size_t size = r->callers->memory_size;

	for (unsigned slot = 0; slot < SLOT_PC; slot++)
		if ((regs->known >> slot & 1) && refers_to(call, (uintptr_t)regs->value[slot]))
			return true;
	if (call->outside < r->walk->count)
		size = (size_t)MIN(size, r->walk->natives[call->outside].sp -
						 regs->value[regs->arch->sp]);
	for (size_t at = 0; at + sizeof(uintptr_t) <= size; at += sizeof(uintptr_t))
		if (refers_to(call, script_word(r->callers->memory + at)))
			return true;
	return false;
}

/*
 * A script that was read late is still a fair sample of the script.  But where the native stack
 * goes on into other code, it must not name a caller for that which was not running.
 */
static void drop_late_calls(struct reading *r)
{
	struct script_call *call = r->calls, *end = call + r->count;
	bool leaves_interpreter = false;
	size_t outside;

	while (call < end && !call->outside)
		call++;
	if (call == end || !call->witness || !r->callers->memory_size)
		return;
	outside = call->outside;
	for (size_t i = 0; i < outside; i++)
		leaves_interpreter |= r->walk->frames[i].image != r->image;
	while (leaves_interpreter && call < end && call->outside == outside &&
	       !was_running(r, call))
		call++->outside = 0;
}

size_t weave_insert(struct reading *r)
{
	struct walk *w = r->walk;
	size_t placed = 0, native, at;

	if (r->is_late)
		drop_late_calls(r);
	/* Whatever lies inside a frame that has no place goes with it. */
	while (placed < r->count && r->calls[r->count - 1 - placed].outside)
		placed++;
	r->has_dropped |= placed < r->count;
	if (placed && r->is_partial)
		w->count = r->calls[r->count - 1].outside;
	native = w->count;
	at = w->count += placed;
	for (size_t i = r->count; i-- > r->count - placed;) {
		const struct script_call *call = &r->calls[i];

		while (native > call->outside)
			w->frames[--at] = w->frames[--native];
		w->frames[--at] = (struct frame){
			.image = image_get(call->function->file),
			.offset = (uint64_t)call->function->first_line << 32 | call->line,
			.function = call->function->name,
		};
	}
	return placed;
}
