/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Two of Lua's native functions matter, and a stripped binary names neither: the one that makes
 * protected calls, whose frame holds a state, and the loop.  So both are learnt from samples.
 */
#ifndef TALLY_DAEMON_SCRIPT_LUA_LANDMARKS_H
#define TALLY_DAEMON_SCRIPT_LUA_LANDMARKS_H

#include "daemon/script/language.h"

#define LUA_THREAD_TYPE 8
#define LUA_LANDMARKS_MEMORY_NS UINT64_C(10000000000)

static inline bool lua_landmarks_is_site(const struct reading *r, size_t native)
{
	return r->walk->frames[native].image == r->image &&
	       r->walk->natives[native].address - r->bias == r->interpreter->site;
}

/* The word so far above a frame's stack pointer, if the sample's copy has it; or 0. */
uintptr_t lua_landmarks_word(const struct reading *r, size_t native, uint32_t slot);

/*
 * Sets the interpreter's site and slot, if the sample's copy of the stack shows them.  Returns
 * whether any frame holds a state.
 */
bool lua_landmarks_find_site(struct reading *r);

/* For a sample that is known to run some Lua.  Sets the interpreter's loop. */
void lua_landmarks_find_loop(struct reading *r);

#endif
