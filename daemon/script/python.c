/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * CPython on 64-bit machines.  Each thread has a state, which leads to a list of frames.  Up to
 * version 3.10, each frame has its own call of the loop.  SCRIPT_MARK is on the instructions that
 * return.
 */
#include "daemon/script/python_code.h"
#include "daemon/script/weave.h"

#if __SIZEOF_POINTER__ == 8

#define MAX_THREADS 8192
#define MAX_THREAD_STORAGE (1 << 20) /* between a thread's outermost frame and its pthread_t */
#define USUAL_FRAMES 1024	     /* bytes below the innermost that are read along with it */
#define THREAD_NEXT 8
#define OWNED_BY_LOOP 3

/* Indexes of the interpreter's globals. */
enum {
	RUNTIME,
	CODE_TYPE
};

/* Offsets of fields, or 0 for one that a version lacks. */
struct python_layout {
	uint8_t minor;
	uint16_t first_interpreter, next_interpreter, first_thread;
	uint8_t thread_id, thread_frame;
	int8_t loop_frame; /* in the record of the loop that the thread points at instead; or -1 */
	uint8_t frame_size, previous, code, instruction, is_entry, owner;
	struct python_code_layout of_code;
};

/* clang-format off */
static const struct python_layout layouts[] = {
	{  8,  32,    0,    8, 176, 24, -1, 112, 24, 32, 104,  0,  0, {  8, 40, 104, 120,   0, { 83, 83 } } },
	{  9,  32,    0,    8, 176, 24, -1, 112, 24, 32, 104,  0,  0, {  9, 40, 104, 120,   0, { 83, 83 } } },
	{ 10,  32,    0,    8, 176, 24, -1, 104, 24, 32,  96,  0,  0, { 10, 40, 104, 120,   0, { 83, 83 } } },
	{ 11,  40,    0,   16, 152, 56,  8,  72, 48, 32,  56, 68,  0, { 11, 72, 112, 136, 184, { 83, 83 } } },
	{ 12,  40,    0,   72, 136, 56,  0,  72,  8,  0,  56,  0, 70, { 12, 68, 112, 136, 192, { 83, 121 } } },
	{ 13, 632, 7264, 7344, 152, 72, -1,  72,  8,  0,  56,  0, 70, { 13, 68, 112, 136, 200, { 36, 103 } } },
	{ 14, 808, 7272, 7344, 152, 72, -1,  80,  8,  0,  56,  0, 74, { 14, 68, 112, 136, 208, { 35, 35 } } },
	{ 15, 936, 7264, 7336, 176, 72, -1,  80,  8,  0,  56,  0, 74, { 15, 68, 112, 136, 208, { 33, 33 } } },
};
/* clang-format on */

/* 0 for a build whose objects are laid out otherwise: with no GIL, or not yet released. */
static unsigned minor_version(const struct probe *p)
{
	uint64_t address = probe_symbol(p, "Py_Version").value;
	uint32_t version = address ? code_word(p->code, address) : 0;

	if (probe_symbol(p, "_Py_DecRefShared").value ||
	    probe_symbol(p, "_Py_PrintReferences").value)
		return 0;
	if (address)
		return version >> 24 == 3 && (version & 0xf0) >= 0xc0 ? version >> 16 & 0xff : 0;
	return probe_symbol(p, "PyAIter_Check").value	 ? 10
	       : probe_symbol(p, "PyCMethod_New").value	 ? 9
	       : probe_symbol(p, "PyConfig_Clear").value ? 8
							 : 0;
}

static bool recognize(const struct probe *p, struct interpreter *out)
{
	struct rawelf_symbol loop, cold;
	unsigned minor;

	if (!(out->globals[CODE_TYPE] = probe_symbol(p, "PyCode_Type").value) ||
	    !probe_symbol(p, "PyEval_EvalCode").value)
		return false;
	loop = probe_symbol(p, "_PyEval_EvalFrameDefault");
	cold = probe_cold_part(p, loop);
	out->loop[0] = (struct code_range){ loop.value, loop.size };
	out->loop[1] = (struct code_range){ cold.value, cold.size };
	out->globals[RUNTIME] = probe_symbol(p, "_PyRuntime").value;
	minor = out->globals[RUNTIME] && loop.size ? minor_version(p) : 0;
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		out->layout = layouts[i].minor == minor ? &layouts[i] : out->layout;
	return true;
}

static bool is_running_code(const struct reading *r, uintptr_t state)
{
	const struct python_layout *l = r->interpreter->layout;
	uintptr_t frame = script_read_word(&r->memory, state + l->thread_frame);

	if (l->loop_frame >= 0)
		frame = script_read_word(&r->memory, frame + (uintptr_t)l->loop_frame);
	return frame && (!l->owner || script_read_word(&r->memory, frame + l->previous));
}

/*
 * A state names its thread only by a pthread_t, which is an address just above that thread's stack.
 * But the first thread has its own elsewhere, and has the oldest state.
 */
static void find_state(struct reading *r)
{
	const struct python_layout *l = r->interpreter->layout;
	const struct script_memory *m = &r->memory;
	struct thread_script *best = &r->thread->script;
	uintptr_t runtime = r->bias + r->interpreter->globals[RUNTIME], top = 0;
	uintptr_t nearest = r->is_native_whole ? MAX_THREAD_STORAGE : 64 * MAX_THREAD_STORAGE;
	bool is_first = r->thread->tid == r->thread->process->tgid, is_near = false;
	unsigned left = MAX_THREADS;

	for (size_t i = r->first_native; i < r->walk->count; i++)
		top = MAX(top, r->walk->natives[i].sp);
	*best = (struct thread_script){ 0 };
	for (uintptr_t in = script_read_word(m, runtime + l->first_interpreter); in && left;
	     in = script_read_word(m, in + l->next_interpreter)) {
		struct thread_script each = { 0 }, oldest = { 0 };

		left--;
		for (each.state = script_read_word(m, in + l->first_thread); each.state && left;
		     each.state = script_read_word(m, each.state + THREAD_NEXT), left--) {
			each.id = script_read_word(m, each.state + l->thread_id);
			oldest = each;
			if (each.id - top < nearest ||
			    (each.id - top == nearest && !is_running_code(r, best->state))) {
				nearest = each.id - top;
				is_near = true;
				*best = each;
			}
		}
		if (is_first && !is_near && (!best->state || !is_running_code(r, best->state)))
			*best = oldest;
	}
}

static void make_plan(struct reading *r)
{
	const struct python_layout *l = r->interpreter->layout;
	bool has_record = l->loop_frame >= 0;
	struct capture_plan plan = {
		.state = r->thread->script.state,
		.steps = {
			CAPTURE_KEEP(0, l->thread_frame, l->thread_id + 8 - l->thread_frame),
			CAPTURE_LOAD(0, 0, l->thread_frame, 0),
			CAPTURE_KEEP(0, l->loop_frame, has_record ? 8 : 0),
			CAPTURE_LOAD(has_record ? 0 : 1, 0, MAX(l->loop_frame, 0), 0),
			CAPTURE_KEEP(0, 0, l->frame_size),
			CAPTURE_LOAD(1, 0, l->code, PYTHON_TAG_BITS),
			CAPTURE_KEEP(1, l->of_code.file, PYTHON_CODE_FIELDS),
			CAPTURE_LOAD(2, 1, l->of_code.file, 0),
			CAPTURE_KEEP(2, PYTHON_LENGTH, 8),
			CAPTURE_INDEX(2, 2, PYTHON_LENGTH, 1),
			CAPTURE_KEEP(2, python_ascii_offset(l->minor) - PYTHON_STRING_TAIL, PYTHON_STRING_TAIL),
			CAPTURE_LOAD(1, 1, l->of_code.file + 8, 0),
			CAPTURE_KEEP(1, PYTHON_STRING_HASH, 8),
			CAPTURE_LOAD(0, 0, l->previous, 0),
			CAPTURE_LOOP(4, 0, CAPTURE_ZERO),
		},
	};

	reading_use_plan(r, &plan);
}

/* 0 if the thread has no state, or no longer that one. */
static uintptr_t innermost_frame(struct reading *r)
{
	const struct python_layout *l = r->interpreter->layout;
	const struct thread_script *known = &r->thread->script;
	size_t id_at = (size_t)(l->thread_id - l->thread_frame);
	const uint8_t *fields = NULL;

	if (known->state && r->callers->capture)
		make_plan(r);
	if (known->state)
		fields = script_view(&r->memory, known->state + l->thread_frame, id_at + 8);
	if (!fields || script_word(fields + id_at) != known->id)
		return 0;
	if (l->loop_frame >= 0)
		fields = script_view(&r->memory, script_word(fields) + (uintptr_t)l->loop_frame, 8);
	return fields ? script_word(fields) : 0;
}

/* False if there is room for no more. */
static bool add_frame(struct reading *r, uintptr_t address, const uint8_t *frame)
{
	const struct python_layout *l = r->interpreter->layout;
	uintptr_t code = script_word(frame + l->code) & ~(uintptr_t)PYTHON_TAG_BITS;
	const struct script_function *f;
	size_t at = 0;

	/* From 3.12 each call of the loop has a frame of its own, on the native stack. */
	if (l->owner && frame[l->owner] >= OWNED_BY_LOOP)
		return (l->minor >= 15 && !script_word(frame + l->previous)) ||
		       reading_end_group(r, address);
	f = python_code_find(r, &l->of_code, code, r->bias + r->interpreter->globals[CODE_TYPE]);
	if (f && !*f->name)
		return true;
	if (f && l->minor >= 11)
		at = (script_word(frame + l->instruction) - f->code) / 2;
	else if (f)
		at = script_int(frame + l->instruction) / (l->minor == 10 ? 1U : 2U);
	/* A frame that has returned stays in memory, perhaps above another caller by now. */
	if (f && r->is_late && script_function_is_marked(f, at) && l->minor >= 11)
		f = NULL;
	return reading_add(r, f, f ? script_function_line(f, at) : 0, code) &&
	       (l->owner || (l->is_entry && !frame[l->is_entry]) || reading_end_group(r, 0));
}

static void read_python(struct reading *r)
{
	const struct python_layout *l = r->interpreter->layout;
	uintptr_t address;
	uint64_t began;

	if (!reading_has_loop(r))
		return;
	address = innermost_frame(r);
	if (!address && (r->is_captured || !r->memory.is_closed || !r->thread->script.state) &&
	    (began = reading_begin_search(r))) {
		find_state(r);
		reading_end_search(r, began);
		address = innermost_frame(r);
	}
	r->has_dropped = !address && r->is_late;

	/* From 3.11 most frames lie side by side, so one read sees them all nearly at once. */
	if (l->minor >= 11 && r->is_late)
		script_view(&r->memory, address - USUAL_FRAMES,
			    USUAL_FRAMES + (size_t)l->frame_size);
	for (size_t steps = 0; address; steps++) {
		const uint8_t *frame = script_view(&r->memory, address, l->frame_size);

		if (!frame || steps > 3 * r->limit) {
			reading_break_off(r);
			break;
		}
		address = add_frame(r, address, frame) ? script_word(frame + l->previous) : 0;
	}
	weave_pair(r, 0, r->first_native, r->walk->count, r->is_native_whole);
}

const struct language python_language = { .name = "Python",
					  .recognize = recognize,
					  .read = read_python };

#endif
