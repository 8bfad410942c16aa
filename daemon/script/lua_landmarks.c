/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/script/lua_landmarks.h"

#include <elf.h>

#include "daemon/script/lua_layout.h"
#include "daemon/unwind/extent.h"

#define LEAST_GUARD_FRAME 96 /* bytes, as it has a jmp_buf */
#define MOST_GUARD_FRAME 1024
#define LEAST_LOOP 1536 /* bytes of code */
#define MAX_CALLS_TO_LOOP 5

/* A state that is in a protected call points into the frame of that. */
static bool is_guarded_by(const struct reading *r, uintptr_t state,
			  const struct native_frame *frame)
{
	const struct lua_layout *l = r->interpreter->layout;
	uint8_t fields[UINT8_MAX];

	return state % sizeof(void *) == 0 && state > UINT16_MAX &&
	       script_read(&r->memory, state, fields, l->error_jump + sizeof(void *)) &&
	       fields[LUA_TYPE] == LUA_THREAD_TYPE &&
	       script_word(fields + l->error_jump) - frame->sp < frame[1].sp - frame->sp;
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
 * setjmp() makes the compiler keep the state in the frame, and lower than any stray copy of it. But
 * MIPS has a home for the first argument just above the frame.
 */
static bool find_slot(struct reading *r, size_t native)
{
	const struct native_frame *frame = &r->walk->natives[native];
	uint64_t size = frame[1].sp - frame->sp;
	uint32_t slot = (uint32_t)size;

	if (size < LEAST_GUARD_FRAME || size > MOST_GUARD_FRAME)
		return false;
	if (r->callers->registers->arch->machine != EM_MIPS ||
	    !is_guarded_by(r, lua_landmarks_word(r, native, slot), frame))
		for (slot = 0; !is_guarded_by(r, lua_landmarks_word(r, native, slot), frame);)
			if ((slot += (uint32_t)sizeof(void *)) >= size)
				return false;
	r->interpreter->site = (uintptr_t)frame->address - r->bias;
	r->interpreter->slot = slot;
	return true;
}

void lua_landmarks_find_site(struct reading *r)
{
	for (size_t i = r->first_native + 1; i + 1 < r->walk->count; i++)
		if (r->walk->frames[i].image == r->image && find_slot(r, i))
			return;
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

/* It is by far the largest of Lua's functions, and only small ones lead to it. */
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
