/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Lua 5.1, 5.3 and 5.4.  Each coroutine has a state with a list of calls.  Nothing points at the
 * one that runs, but each that is running or has resumed another is in a protected call, whose
 * native frame holds it.
 */
#include "daemon/script/lua_function.h"
#include "daemon/script/lua_landmarks.h"
#include "daemon/script/weave.h"
#include "libutil/os/clock.h"

#define WORD sizeof(void *)
#define VALUE_TYPE 8 /* its offset in a value */
#define LUA_CLOSURE_TYPE 6
#define CLOSURE_IS_NATIVE (LUA_TYPE + 2) /* in Lua 5.1 */
#define LOOP_SEARCH_GAP_NS (100 * NS_PER_MS)

/* clang-format off */
static const struct lua_layout layouts[] = {
#if __SIZEOF_POINTER__ == 8
	{ 1, 40, 80, 168, 48,  40, 8, 24,  0,  32,  96, 80, 24, 16, 40,  64,  92,  48, 56,  28, 4,  5,  6, 11 },
	{ 3, 32,  0,  88,  0,  48, 0, 40, 16,  24,  40, 24, 56, 48, 72, 104,  36,  80, 88,  36, 5,  6,  7, 12 },
	{ 4, 32,  0,  88,  0,  40, 0, 32, 16,  24,  44, 24, 64, 56, 88, 112,  36, 104, 80,  68, 9, 11, 14, 20 },
#else
	{ 1, 20, 40, 112, 24,  24, 4, 12,  0,  16,  60, 44, 12,  8, 20,  32,  56,  24, 28,  28, 4,  5,  6, 11 },
	{ 3, 20,  0,  48,  0,  24, 0, 20,  8,  12,  36, 20, 48, 44, 56,  72,  32,  60, 64,  36, 5,  6,  7, 12 },
	{ 4, 20,  0,  48,  0,  20, 0, 16,  8,  12,  40, 20, 52, 48, 64,  76,  32,  72, 60,  68, 9, 11, 14, 20 },
#endif
};
/* clang-format on */

/* Goes by Lua's messages, as it may have no symbols.  LuaJIT's are worded otherwise. */
static bool recognize(const struct probe *p, struct interpreter *out)
{
	if (!probe_has_start(p, "attempt to yield across"))
		return false;
	/* Built as C++ it throws this type.  Without setjmp(), no frame need hold the state. */
	if (probe_has_text(p, "11lua_longjmp"))
		out->layout = NULL;
	else if (probe_has_text(p, "across metamethod/C-call"))
		out->layout = &layouts[0];
	else if (probe_has_text(p, "'for' step is zero"))
		out->layout = probe_has_text(p, "Lua 5.4") ? &layouts[2] : NULL;
	else if (probe_has_text(p, "Lua 5.3"))
		out->layout = &layouts[1];
	return true;
}

static size_t state_size(const struct lua_layout *l)
{
	return MAX(l->current_call, l->outermost_call) + WORD;
}

/* Lua 5.1 has its calls in an array. */
static void make_plan(struct reading *r)
{
	const struct interpreter *in = r->interpreter;
	const struct lua_layout *l = in->layout;
	struct capture_plan plan = {
		.site = in->site ? r->bias + in->site + 1 : 0,
		.slot = in->slot,
		.wants_stack = !in->site && r->walk->time < in->suspected_at + LUA_LANDMARKS_MEMORY_NS / 10,
		.steps = {
			CAPTURE_KEEP(0, 0, state_size(l)),
			CAPTURE_LOAD(2, 0, l->outermost_call, 0),
			CAPTURE_LOAD(0, 0, l->current_call, 0),
			CAPTURE_KEEP(0, 0, l->call_size),
			CAPTURE_LOAD(1, 0, l->function, 0),
			CAPTURE_KEEP(1, 0, VALUE_TYPE + 4),
			CAPTURE_LOAD(1, 1, 0, 0),
			CAPTURE_KEEP(1, 0, l->prototype + WORD),
			CAPTURE_LOAD(1, 1, l->prototype, 0),
			CAPTURE_KEEP(1, 0, LUA_PROTOTYPE_SIZE),
			CAPTURE_LOAD(0, 0, l->previous, 0),
			CAPTURE_LOOP(3, 0, CAPTURE_ZERO),
		},
	};

	if (!l->previous) {
		plan.steps[10] = (struct capture_step)CAPTURE_ADD(0, 0, -l->call_size);
		plan.steps[11] = (struct capture_step)CAPTURE_LOOP(3, 0, 2);
	}
	reading_use_plan(r, &plan);
}

struct call {
	uintptr_t closure, address; /* the second of its prototype; 0 for a native function */
	const uint8_t *prototype;
	uintptr_t pc, outer; /* the second is the next record, or 0 */
};

/* False if it cannot be read. */
static bool read_call(struct reading *r, const uint8_t *state, uintptr_t address, struct call *out)
{
	const struct lua_layout *l = r->interpreter->layout;
	const uint8_t *record = script_view(&r->memory, address, l->call_size), *value, *closure;

	if (!record ||
	    !(value = script_view(&r->memory, script_word(record + l->function), VALUE_TYPE + 4)))
		return false;
	*out = (struct call){ .closure = script_word(value), .pc = script_word(record + l->pc) };
	if (l->previous)
		out->outer = script_word(record + l->previous);
	else if (address - l->call_size > script_word(state + l->outermost_call))
		out->outer = address - l->call_size;
	if (((l->minor == 4 ? value[VALUE_TYPE] : script_int(value + VALUE_TYPE)) & 0x3f) !=
	    LUA_CLOSURE_TYPE)
		return true;
	if (!(closure = script_view(&r->memory, out->closure, l->prototype + WORD)))
		return false;
	if (l->minor == 1 && closure[CLOSURE_IS_NATIVE])
		return true;
	out->address = script_word(closure + l->prototype);
	return (out->prototype = script_view(&r->memory, out->address, LUA_PROTOTYPE_SIZE));
}

/* Only Lua 5.3 stores its pc at each instruction.  The others have it in some register. */
static uintptr_t pc_in_registers(const struct reading *r, const struct script_function *f,
				 uintptr_t stored)
{
	const struct lua_layout *l = r->interpreter->layout;
	const struct registers *regs = r->callers->registers;

	for (unsigned slot = 0; l->minor != 3 && slot < SLOT_PC; slot++)
		if ((regs->known >> slot & 1) &&
		    regs->value[slot] - f->code - 1 < f->code_size - 1 &&
		    regs->value[slot] % 4 == 0)
			stored = (uintptr_t)regs->value[slot];
	return stored;
}

/* The index of the instruction before the pc, which is the one that runs. */
static size_t instruction_of(const struct lua_layout *l, const struct call *call)
{
	return call->prototype ? (call->pc - script_word(call->prototype + l->code)) / 4 - 1 : 0;
}

/* False if there is room for no more. */
static bool add_call(struct reading *r, struct call *call, const struct call *caller,
		     bool is_running, bool *has_callee)
{
	const struct lua_layout *l = r->interpreter->layout;
	const struct script_function *f = NULL;
	bool ends_group = *has_callee;

	if (call->prototype)
		f = lua_function_find(r, call->address, call->prototype, caller->prototype,
				      instruction_of(l, caller));
	if (f && is_running)
		call->pc = pc_in_registers(r, f, call->pc);
	/* The record and the value on the stack may have been read from two different calls. */
	if (f && call->pc - f->code >= f->code_size && !(is_running && !r->is_late))
		f = NULL;
	/* The loop goes on into a function that is called by name, but not into a metamethod. */
	ends_group &= !(f && script_function_is_marked(f, instruction_of(l, call)));
	*has_callee = call->prototype;
	return (!ends_group || reading_end_group(r, 0)) &&
	       (!call->prototype ||
		reading_add(r, f, f ? script_function_line(f, instruction_of(l, call)) : 0,
			    call->closure));
}

/* Whether a state is still in these frames.  It may have been suspended or freed since. */
static bool is_in_place(const struct reading *r, uintptr_t state, size_t first, size_t last)
{
	const struct lua_layout *l = r->interpreter->layout;
	uintptr_t guard = script_read_word(&r->memory, state + l->error_jump);

	return guard > (first == r->first_native ? 0 : r->walk->natives[first].sp) &&
	       (last + 1 == r->walk->count || guard < r->walk->natives[last + 1].sp);
}

/* Adds the calls of the state with these native frames.  False if it cannot be read as one. */
static bool add_state(struct reading *r, uintptr_t address, size_t first, size_t last)
{
	const struct lua_layout *l = r->interpreter->layout;
	const uint8_t *state = script_view(&r->memory, address, state_size(l));
	bool has_callee = false, is_running = first == r->first_native;
	struct call call;

	if (!state || state[LUA_TYPE] != LUA_THREAD_TYPE ||
	    !read_call(r, state, script_word(state + l->current_call), &call))
		return false;
	if (r->is_late &&
	    (!is_in_place(r, address, first, last) || (!is_running && call.prototype)))
		return reading_add(r, NULL, 0, 0);
	call.pc = l->state_pc ? script_word(state + l->state_pc) : call.pc;
	for (size_t steps = 0; steps < 3 * r->limit; steps++, is_running = false) {
		struct call caller = { 0 };

		if (call.outer && !read_call(r, state, call.outer, &caller))
			return false;
		if (!add_call(r, &call, &caller, is_running, &has_callee) || !call.outer)
			return true;
		call = caller;
	}
	return false;
}

/*
 * The state in the frame of a protected call; 0 for any other frame.  It comes from the sample's
 * own copy or capture, as the stack has changed since.
 */
static uintptr_t state_at(struct reading *r, size_t native)
{
	const uint8_t *slot;

	if (!lua_landmarks_is_site(r, native))
		return 0;
	if (!reading_is_captured(r))
		return lua_landmarks_word(r, native, r->interpreter->slot);
	slot = script_view(&r->memory,
			   (uintptr_t)r->walk->natives[native].sp + r->interpreter->slot, WORD);
	return slot ? script_word(slot) : 0;
}

/* Searches for the loop again now and then, as an earlier search may have found the wrong code. */
static void learn_loop(struct reading *r)
{
	uint64_t began;

	if (!r->count ||
	    (reading_has_loop(r) && r->walk->time < r->interpreter->next_loop_search_at) ||
	    !(began = reading_begin_search(r)))
		return;
	lua_landmarks_find_loop(r);
	r->interpreter->next_loop_search_at = r->walk->time + LOOP_SEARCH_GAP_NS;
	reading_end_search(r, began);
}

/*
 * Adds the calls of each state, which has the native frames up to its outermost protected call.
 * False if there is no state, or one cannot be read.
 */
static bool add_states(struct reading *r)
{
	size_t first = r->first_native, last = 0;
	uintptr_t state = 0;

	for (size_t i = first; i <= r->walk->count && !r->is_partial; i++) {
		bool is_end = i == r->walk->count, is_read = true;
		uintptr_t next = is_end ? 0 : state_at(r, i);
		size_t first_group = r->group_count;
		bool is_cut = !is_end && !next && reading_capture_is_partial(r) &&
			      lua_landmarks_is_site(r, i);

		if (state && (is_end || is_cut || (next && next != state))) {
			if (!(is_read = add_state(r, state, first, last)))
				reading_break_off(r);
			r->is_partial |= is_cut;
			learn_loop(r);
			weave_pair(r, first_group, first, is_end ? i : last + 1,
				   !is_end || r->is_native_whole);
			first = last + 1;
		}
		if (!is_read)
			return r->is_partial;
		state = next ? next : state;
		last = next ? i : last;
	}
	return state;
}

static void read_lua(struct reading *r)
{
	struct interpreter *in = r->interpreter;
	uint64_t began;

	if (!in->site && (began = reading_begin_search(r))) {
		r->has_dropped = lua_landmarks_find_site(r) && !in->site;
		reading_end_search(r, began);
	}
	if (BPF_IS_BUILT && r->callers->capture)
		make_plan(r);
	if (add_states(r)) {
		in->failures = 0;
		return;
	}
	/* The slot may have held the state only by chance. */
	if (in->site && r->has_dropped && (r->is_captured || !r->memory.is_closed) &&
	    ++in->failures > 2)
		in->site = in->failures = 0;
	r->has_dropped |= reading_has_loop(r);
}

const struct language lua_language = {
	.name = "Lua", .recognize = recognize, .read = read_lua, .has_loose_groups = true
};
