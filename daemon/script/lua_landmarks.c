/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/script/lua_landmarks.h"

#include <elf.h>

#include "daemon/script/lua_layout.h"
#include "daemon/unwind/extent.h"

#define LEAST_GUARD_FRAME 96 /* bytes, as it has a jmp_buf */
#define MOST_GUARD_FRAME 1024
#define GUARD_WORDS 8	/* that any jmp_buf has */
#define LEAST_LOOP 1536 /* bytes of code */
#define MAX_CALLS_TO_LOOP 5

enum evidence {
	NO_STATE,
	STATE,
	GUARDED_STATE
};

/* Whether a slot holds a state.  One that is in this protected call points back into the frame. */
static enum evidence examine_slot(const struct reading *r, size_t native, uint32_t slot)
{
	const struct native_frame *frame = &r->walk->natives[native];
	const struct lua_layout *l = r->interpreter->layout;
	uintptr_t state = lua_landmarks_word(r, native, slot);
	uint8_t fields[UINT8_MAX];
	uintptr_t guard[GUARD_WORDS];
	uint64_t at;

	if (state % sizeof(void *) || state <= UINT16_MAX ||
	    !script_read(&r->memory, state, fields, l->error_jump + sizeof(void *)) ||
	    fields[LUA_TYPE] != LUA_THREAD_TYPE)
		return NO_STATE;
	at = script_word(fields + l->error_jump) - frame->sp;
	if (at >= frame[1].sp - frame->sp ||
	    !script_read(&r->memory, (uintptr_t)(frame->sp + at), guard, sizeof(guard)))
		return STATE;
	/* Since the sample, a protected call may have taken the place of another frame. */
	for (size_t i = 0; i < ARRAY_SIZE(guard); i++)
		if (guard[i] != lua_landmarks_word(r, native, (uint32_t)(at + i * sizeof(*guard))))
			return STATE;
	return GUARDED_STATE;
}

uintptr_t lua_landmarks_word(const struct reading *r, size_t native, uint32_t slot)
{
	const struct registers *regs = r->callers->registers;
	uint64_t at = r->walk->natives[native].sp - regs->value[regs->arch->sp] + slot;

	return at < r->callers->memory_size && r->callers->memory_size - at >= sizeof(void *)
		       ? script_word(r->callers->memory + at)
		       : 0;
}

/*
 * setjmp() makes the compiler keep the state in the frame, and lower than any stray copy of it.
 * But MIPS has a home for the first argument just above the frame.
 */
static enum evidence find_slot(struct reading *r, size_t native, uint32_t size)
{
	enum evidence best = r->callers->registers->arch->machine == EM_MIPS
				     ? examine_slot(r, native, size)
				     : NO_STATE;

	r->interpreter->slot = size;
	for (uint32_t slot = 0; best != GUARDED_STATE && slot < size;
	     slot += (uint32_t)sizeof(void *)) {
		enum evidence found = examine_slot(r, native, r->interpreter->slot = slot);

		best = MAX(best, found);
	}
	return best;
}

/* A program that embeds Lua may seldom run any, so its own frames are ruled out, for a while. */
bool lua_landmarks_find_site(struct reading *r)
{
	struct interpreter *in = r->interpreter;
	bool may_run_lua = false;

	if (r->walk->time > in->ruled_out_at + LUA_LANDMARKS_MEMORY_NS) {
		memset(in->not_sites, 0, sizeof(in->not_sites));
		in->ruled_out_at = r->walk->time;
	}
	for (size_t i = r->first_native + 1; !in->site && i + 1 < r->walk->count; i++) {
		const struct native_frame *frame = &r->walk->natives[i];
		uintptr_t site = (uintptr_t)frame->address - r->bias,
			  size = (uintptr_t)(frame[1].sp - frame->sp);
		uint32_t *ruled_out = &in->not_sites[hash_mix(site) % ARRAY_SIZE(in->not_sites)];
		enum evidence evidence;

		if (r->walk->frames[i].image != r->image || size < LEAST_GUARD_FRAME ||
		    size > MOST_GUARD_FRAME || *ruled_out == (uint32_t)site)
			continue;
		evidence = find_slot(r, i, (uint32_t)size);
		in->site = evidence == GUARDED_STATE ? site : 0;
		may_run_lua |= evidence != NO_STATE;
		if (evidence == NO_STATE && r->callers->memory_size && !r->memory.is_closed)
			*ruled_out = (uint32_t)site;
		else
			in->suspected_at = r->walk->time;
	}
	return may_run_lua;
}

/* The first function within a protected call that is not small; of size 0 if there is none. */
static struct code_range first_large_function(const struct reading *r, size_t site)
{
	const struct walk *w = r->walk;

	for (size_t i = site; i-- > r->first_native && site - i <= MAX_CALLS_TO_LOOP;) {
		const struct mapping *m = maps_find(w->maps, w->natives[i].address);
		struct extent extent;

		if (!m || w->frames[i].image != r->image)
			break;
		if (reading_is_loop(r, i))
			return r->interpreter->loop[0];
		extent = extent_of_function(w->rules, m, w->tid, w->natives[i].address,
					    w->natives[i].question);
		if (extent.size >= LEAST_LOOP)
			return (struct code_range){ (uintptr_t)extent.start - r->bias,
						    (uintptr_t)extent.size };
	}
	return (struct code_range){ 0 };
}

/* The loop is by far the largest of Lua's functions, and only small ones lead to it. */
void lua_landmarks_find_loop(struct reading *r)
{
	struct code_range best =
		reading_has_loop(r) ? r->interpreter->loop[0] : (struct code_range){ 0 };

	for (size_t i = r->first_native; i < r->walk->count; i++) {
		struct code_range found = { 0 };

		if (lua_landmarks_is_site(r, i))
			found = first_large_function(r, i);
		best = found.size > best.size ? found : best;
	}
	r->interpreter->loop[0] = best.size ? best : r->interpreter->loop[0];
}
