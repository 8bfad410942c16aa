/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds how a function made its frame, by looking back from one of its calls. */
#include "daemon/unwind/arch/risc/risc.h"

#define MAX_FUNCTION (128 << 10) /* an interpreter's main loop comes near */
#define MAX_PROLOGUE 256	 /* bytes from making room to saving the link register, and after */

static struct model run_alone(const struct risc_set *set, struct code *code, uint64_t address)
{
	struct model m;

	model_init(&m, set->sp);
	risc_run(set, code, address, &m);
	return m;
}

static bool saves_link(const struct risc_set *set, struct code *code, uint64_t address)
{
	struct model m = run_alone(set, code, address);

	return m.store_count && model_is(m.stores[0].value, set->link);
}

static bool makes_room(const struct risc_set *set, struct code *code, uint64_t address)
{
	struct term sp = run_alone(set, code, address).reg[set->sp];

	return sp.base == set->sp && !sp.load && (int32_t)sp.offset < 0;
}

/* Returns 0 if there is none.  The last search is kept, as the next is often in the same loop. */
static uint64_t find_start(const struct risc_set *set, struct code *code, uint64_t call)
{
	uint64_t save = call - set->alignment, start;

	for (; save <= code->prologue.start || save > code->prologue.searched_to;
	     save -= set->alignment) {
		if (call - save > MAX_FUNCTION || !code_has(code, save))
			return 0;
		if (!saves_link(set, code, save))
			continue;
		for (start = save; !makes_room(set, code, start); start -= set->alignment)
			if (save - start > MAX_PROLOGUE)
				return 0;
		code->prologue.start = start;
		code->prologue.searched_to = save;
		break;
	}
	code->prologue.searched_to = MAX(code->prologue.searched_to, call - set->alignment);
	return code->prologue.start;
}

/* Up to the first call, or to where the code that follows need not be on the way to ours. */
static void run_prologue(const struct risc_set *set, struct code *code, uint64_t start,
			 uint64_t call, struct model *made)
{
	uint64_t end = MIN(call, start + 2 * MAX_PROLOGUE);
	bool has_saved_link = false;

	model_init(made, set->sp);
	for (uint64_t at = start; at < end;) {
		struct model before = *made;
		struct risc_instruction in = risc_run(set, code, at, made);

		/* An epilogue, or alloca(), which leaves the frame to a frame pointer. */
		if (made->reg[set->sp].base != set->sp ||
		    (int32_t)(made->reg[set->sp].offset - before.reg[set->sp].offset) > 0) {
			*made = before;
			return;
		}
		has_saved_link |= saves_link(set, code, at);
		at += in.size;
		if (in.flow != RISC_NEXT && has_saved_link)
			end = MIN(end, at + in.has_delay_slot);
	}
}

bool risc_undo_prologue(const struct risc_set *set, struct code *code, uint64_t call,
			struct model *m)
{
	uint64_t start = find_start(set, code, call);
	unsigned base = set->sp;
	struct term entry_sp;
	struct model made;

	if (!start)
		return false;
	run_prologue(set, code, start, call, &made);
	/* The same register may hold the address of a local, but a frame pointer is at an end. */
	for (size_t i = 0; i < ARRAY_SIZE(set->frame_pointers); i++) {
		struct term fp = made.reg[set->frame_pointers[i]];

		if (fp.base == set->sp && !fp.load &&
		    (!fp.offset || fp.offset == made.reg[set->sp].offset))
			base = set->frame_pointers[i];
	}
	entry_sp = model_plus(m->reg[base], -made.reg[base].offset);
	m->reg[set->link] = MODEL_UNKNOWN;
	for (unsigned i = 0; i < made.store_count; i++) {
		struct term saved = made.stores[i].value;

		if (saved.base < MODEL_REGISTERS && model_is(saved, saved.base))
			m->reg[saved.base] =
				model_load(m, model_plus(entry_sp, made.stores[i].address.offset));
	}
	m->reg[set->sp] = entry_sp;
	return true;
}
