/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/unwind/walk.h"

#include <elf.h>

#define ARM_HELPER_PAGE 0xffff0
#define ARM_LINK 14
#define ARM_STATUS 16
#define ARM_STATUS_THUMB 0x20
#define MAX_STACK (8 << 20) /* the usual limit */
#define BIT(slot) (UINT64_C(1) << (slot))

struct state {
	struct registers regs;
	const struct callers *callers;
	uint64_t memory_start;
	bool exact;	   /* the pc was interrupted, and is no return address */
	bool loose_sp;	   /* the stack pointer is only a lower bound */
	bool unknown_fp;   /* it was not sampled, or its saved value was below the stack pointer */
	bool was_guessed;  /* the pc came from a frame pointer that no table vouched for */
	size_t chain_used; /* once this is not 0, the registers are stale but for the pc */
	uint64_t missed;   /* the last address that the copy did not have */
};

static bool read_word(struct state *s, uint64_t address, uint64_t *value)
{
	uint64_t at = address - s->memory_start;
	size_t size = s->regs.arch->word_size;
	uint32_t narrow;

	if (at >= s->callers->memory_size || s->callers->memory_size - at < size) {
		s->missed = address;
		return false;
	}
	if (size == sizeof(*value)) {
		memcpy(value, s->callers->memory + at, sizeof(*value));
	} else {
		memcpy(&narrow, s->callers->memory + at, sizeof(narrow));
		*value = narrow;
	}
	return true;
}

/* The mapping of an address, with its image; or NULL. */
static struct mapping *place(const struct walk *w, struct mapping *m, uint64_t address)
{
	if (!m)
		m = maps_find(w->maps, address);
	if (!m || w->time < m->invalid_until)
		return NULL;
	return maps_image(m, w->tid, w->time) ? m : NULL;
}

/* A caller's frame has an address within the call, so that it resolves to the line of that. */
static const struct rule *add_frame(struct walk *w, const struct mapping *m, uint64_t pc,
				    uint64_t sp, unsigned question, enum db_stack_end *end)
{
	const struct rule *rule = m ? rules_find(w->rules, m, w->tid, pc, question) : NULL;
	bool exact = question & RULE_EXACT;
	uint64_t address;

	*end = DB_STACK_CUT;
	if (!rule || !(exact || (rule->flags & (RULE_RETURNS_HERE | RULE_UNSEEN))))
		return NULL;
	*end = DB_STACK_TOO_DEEP;
	if (w->count == w->limit)
		return NULL;
	address = pc - (!exact && !(rule->flags & RULE_SIGNAL));
	w->natives[w->count] = (struct native_frame){ pc, address, sp, question };
	w->frames[w->count++] = maps_frame(m->binary->kind == DB_IMAGE_ANON ? m : NULL, m->image,
					   maps_offset(m, address));
	*end = rule->flags & RULE_OUTERMOST ? DB_STACK_WHOLE : DB_STACK_CUT;
	if (m->binary->kind == DB_IMAGE_ANON && w->jit_omits_frame_pointers)
		w->ended_in_jit = true;
	return *end == DB_STACK_WHOLE || w->ended_in_jit ? NULL : rule;
}

const struct rule *walk_add(struct walk *w, uint64_t pc, uint64_t sp, unsigned question,
			    enum db_stack_end *end)
{
	return add_frame(w, place(w, NULL, pc - !(question & RULE_EXACT)), pc, sp, question, end);
}

static bool apply(struct state *s, const struct rule *rule)
{
	struct registers *regs = &s->regs;
	const struct arch *arch = regs->arch;
	uint64_t mask = arch->word_size == 4 ? UINT32_MAX : UINT64_MAX;
	uint64_t values[SLOT_COUNT], known = regs->known & ~BIT(SLOT_PC),
				     sp = regs->value[arch->sp];

	for (unsigned i = 0; i < rule->count; i++) {
		const struct step *step = &rule->steps[i];
		bool found = step->base != SLOT_NONE && (regs->known & BIT(step->base));

		values[i] = found ? (regs->value[step->base] + (uint64_t)step->offset) & mask : 0;
		assert(step->target < SLOT_COUNT);
		s->unknown_fp &= step->target != arch->fp;
		/* Tables go on naming the place of a register that an epilogue has popped. */
		if (found && step->load && values[i] < s->memory_start && step->target < SLOT_PC) {
			s->unknown_fp |= step->target == arch->fp && arch->has_red_zone;
			values[i] = regs->value[step->target];
			continue;
		}
		found = found && (!step->load || read_word(s, values[i], &values[i]));
		known = (known & ~BIT(step->target)) | (uint64_t)found << step->target;
		if (step->target == SLOT_FRAME) {
			regs->value[SLOT_FRAME] = values[i];
			regs->known = (regs->known & ~BIT(SLOT_FRAME)) | (known & BIT(SLOT_FRAME));
		}
	}
	for (unsigned i = 0; i < rule->count; i++)
		regs->value[rule->steps[i].target] = values[i];
	regs->known = known;
	/* A stack unwinds upwards, but a signal handler may have had another. */
	return (known & BIT(SLOT_PC)) && (known & BIT(arch->sp)) &&
	       ((rule->flags & RULE_SIGNAL) || regs->value[arch->sp] >= sp + !s->exact);
}

/*
 * On x86 a leaf function needs no frame, and its frame pointer is then its caller's.  We take it to
 * be one if the top of the stack is from a direct call to code that leads here and sets up none.
 */
static bool leave_leaf(struct walk *w, struct state *s, unsigned frameless)
{
	const struct arch *arch = s->regs.arch;
	const struct rule *caller;
	const struct mapping *m;
	uint64_t sp = s->regs.value[arch->sp], top;

	if (!read_word(s, sp, &top) || !(m = place(w, NULL, top - 1)))
		return false;
	caller = rules_find(w->rules, m, w->tid, top, RULE_CALLEE);
	if (!caller->callee ||
	    s->regs.value[SLOT_PC] - (top + (uint64_t)caller->callee) >= frameless)
		return false;
	s->regs.value[SLOT_PC] = top;
	s->regs.value[arch->sp] = sp + arch->word_size;
	s->exact = s->was_guessed = false;
	return true;
}

/*
 * A leaf that saves the frame pointer in the red zone may have put anything in that register.  The
 * caller's prologue says where it pointed.  That counts if the return address there is from a call
 * to this very function; or from an indirect one, if the register is of no use anyway.
 */
static void recover_frame_pointer(struct walk *w, struct state *s, const struct mapping *m)
{
	uint64_t *values = s->regs.value, record, start, returns_to;
	const struct arch *arch = s->regs.arch;
	const struct rule *rule =
		rules_find(w->rules, m, w->tid, values[SLOT_PC], RULE_FIXED_FRAME);

	s->unknown_fp = false;
	if (!rule->count || arch->fp == SLOT_NONE)
		return;
	record = values[arch->sp] + (uint64_t)rule->steps[0].offset;
	start = values[SLOT_PC] + (uint64_t)rule->callee;
	if (record == values[arch->fp] || !read_word(s, record + arch->word_size, &returns_to) ||
	    !(m = place(w, NULL, returns_to - 1)))
		return;
	rule = rules_find(w->rules, m, w->tid, returns_to, RULE_CALLEE);
	if (returns_to + (uint64_t)rule->callee == start ||
	    ((rule->flags & RULE_RETURNS_HERE) && !rule->callee &&
	     values[arch->fp] - values[arch->sp] > MAX_STACK)) {
		values[arch->fp] = record;
		s->regs.known |= BIT(arch->fp);
	}
}

/* ARM kernels lend user code a page of helpers, which is in no file.  They make no calls. */
static bool leave_helper(struct state *s)
{
	bool is_helper = s->exact && s->regs.arch->machine == EM_ARM &&
			 s->regs.value[SLOT_PC] >> 12 == ARM_HELPER_PAGE;

	s->regs.value[SLOT_PC] = s->regs.value[ARM_LINK];
	s->exact = false;
	return is_helper;
}

/*
 * The kernel's chain starts at the sampled frame pointer.  It can be joined at a frame whose record
 * that leads to, as far as the copy shows.
 */
static bool follow_chain(struct state *s, uint64_t record)
{
	const struct callers *c = s->callers;
	uint64_t at = c->registers->value[s->regs.arch->fp];
	size_t next = s->chain_used;

	for (; !s->chain_used && next < c->chain_count && at != record; next++)
		if (!read_word(s, at, &at))
			return false;
	if (next == c->chain_count)
		return false;
	s->regs.value[SLOT_PC] = c->chain[next];
	s->chain_used = next + 1;
	return true;
}

static bool find_caller(struct state *s, const struct rule *rule)
{
	unsigned fp = s->regs.arch->fp;
	bool is_framed = (rule->flags & RULE_FRAMED) && fp != SLOT_NONE;
	uint64_t record = is_framed && (s->regs.known & BIT(fp)) ? s->regs.value[fp] : 0;

	if (s->chain_used)
		return is_framed && follow_chain(s, 0);
	return apply(s, rule) || (record && follow_chain(s, record));
}

static bool step_out(struct walk *w, struct state *s, const struct rule *rule)
{
	const struct arch *arch = s->regs.arch;
	unsigned flags = rule->flags;
	struct rule by_pointer;
	bool found;

	if (ARCH_IS_ONLY_MIPS) {
		found = !(flags & RULE_UNSEEN) && apply(s, rule);
		s->exact = flags & RULE_SIGNAL;
		return found;
	}
	/* This looks up another rule, which may invalidate "rule"; hence the copy of its flags. */
	if (ARCH_HAS_X86 && rule->frameless && leave_leaf(w, s, rule->frameless))
		return true;
	if ((flags & (RULE_UNSEEN | RULE_GUESSED)) || (s->loose_sp && (flags & RULE_FRAMED))) {
		if (arch->fp == SLOT_NONE)
			return leave_helper(s);
		by_pointer.flags = by_pointer.count = 0;
		arch_follow_frame_pointer(arch, &by_pointer);
		rule = &by_pointer;
		flags = rule->flags;
	}
	if (!(flags & RULE_FRAMED) &&
	    (w->frame_pointers_only ? !s->exact : s->loose_sp && !(flags & RULE_SIGNAL)))
		return false;
	found = find_caller(s, rule);
	s->exact = flags & RULE_SIGNAL;
	s->loose_sp = flags & RULE_LOOSE_SP;
	s->was_guessed = flags & RULE_GUESSED;
	return found;
}

/* Strips mode bits and signatures from the pc, and returns its enum rule_question. */
static unsigned question_for(struct state *s)
{
	struct registers *regs = &s->regs;
	bool odd = regs->value[SLOT_PC] & 1;

	regs->value[SLOT_PC] &= regs->arch->address_mask;
	if (!regs->arch->has_compressed_set)
		return s->exact * RULE_EXACT;
	regs->value[SLOT_PC] -= odd;
	if (!s->exact || regs->arch->machine != EM_ARM)
		return s->exact * RULE_EXACT | odd * RULE_COMPRESSED;
	if (!(regs->known & BIT(ARM_STATUS)))
		return RULE_EXACT | RULE_EITHER_SET;
	return RULE_EXACT | (regs->value[ARM_STATUS] & ARM_STATUS_THUMB ? RULE_COMPRESSED : 0);
}

/* An entry clears the frame pointer.  But only AArch64 keeps other code from doing the same. */
static bool ends_chain(const struct state *s, const struct rule *rule)
{
	unsigned fp = s->regs.arch->fp;

	return s->regs.arch->machine == EM_AARCH64 && s->was_guessed &&
	       (rule->flags & RULE_GUESSED) && !s->chain_used && (s->regs.known & BIT(fp)) &&
	       !s->regs.value[fp];
}

/* PowerPC's entry jumps to the C library with a return address and a back chain of 0. */
static bool has_no_caller(struct state *s)
{
	uint64_t back_chain;

	return s->regs.arch->machine == EM_PPC && !s->regs.value[SLOT_PC] &&
	       read_word(s, s->regs.value[s->regs.arch->sp], &back_chain) && !back_chain;
}

enum db_stack_end walk_registers(struct walk *w, const struct callers *callers)
{
	struct state s = { .regs = *callers->registers,
			   .callers = callers,
			   .exact = !callers->is_resumed };
	unsigned sp = s.regs.arch->sp;

	s.memory_start = s.regs.value[sp];
	s.unknown_fp = s.regs.arch->has_red_zone && !(s.regs.known & BIT(s.regs.arch->fp));
	w->frame_pointers_only &= s.regs.arch->fp != SLOT_NONE;
	for (;;) {
		unsigned question = question_for(&s);
		uint64_t pc = s.regs.value[SLOT_PC];
		const struct mapping *m = place(w, NULL, pc - !s.exact);
		enum db_stack_end end;
		const struct rule *rule =
			add_frame(w, m, pc, s.chain_used ? 0 : s.regs.value[sp], question, &end);

		if (!rule)
			return end;
		if (!ARCH_IS_ONLY_MIPS && ends_chain(&s, rule))
			return DB_STACK_WHOLE;
		if (ARCH_HAS_X86 && unlikely(s.unknown_fp) && (rule->flags & RULE_FRAMED)) {
			recover_frame_pointer(w, &s, m);
			rule = rules_find(w->rules, m, w->tid, pc, question);
		}
		if (!step_out(w, &s, rule)) {
			w->missed = s.missed;
			return DB_STACK_CUT;
		}
		if (!ARCH_IS_ONLY_MIPS && has_no_caller(&s))
			return DB_STACK_WHOLE;
	}
}

enum db_stack_end walk_chain(struct walk *w, const struct callers *callers)
{
	enum db_stack_end end = DB_STACK_CUT;

	for (size_t i = 0; i < callers->chain_count; i++) {
		struct mapping *m = callers->chain_mappings ? callers->chain_mappings[i] : NULL;

		if (!add_frame(w, place(w, m, callers->chain[i] - 1), callers->chain[i], 0, 0,
			       &end))
			break;
	}
	return end;
}
