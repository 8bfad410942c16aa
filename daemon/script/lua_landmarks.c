/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/script/lua_landmarks.h"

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

/* setjmp() makes the compiler keep the state in the frame; or on MIPS in the word above it. */
void lua_landmarks_find_site(struct reading *r)
{
	const struct registers *regs = r->callers->registers;

	for (size_t i = r->first_native + 1; i + 1 < r->walk->count; i++) {
		const struct native_frame *frame = &r->walk->natives[i];
		uint64_t start = frame->sp - regs->value[regs->arch->sp],
			 size = frame[1].sp - frame->sp;

		if (r->walk->frames[i].image != r->image || size < LEAST_GUARD_FRAME ||
		    size > MOST_GUARD_FRAME || start >= r->callers->memory_size ||
		    size + sizeof(void *) > r->callers->memory_size - start)
			continue;
		for (uint32_t end = 0; end <= size; end += sizeof(void *)) {
			uint32_t slot = end ? end - (uint32_t)sizeof(void *) : (uint32_t)size;

			if (!is_guarded_by(r, script_word(r->callers->memory + start + slot),
					   frame))
				continue;
			r->interpreter->site = frame->address - r->bias;
			r->interpreter->slot = slot;
			return;
		}
	}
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
			return (struct code_range){ extent.start - r->bias, extent.size };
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
