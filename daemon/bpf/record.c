/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/bpf/record.h"

#include "libutil/os/log.h"

static uint32_t rule_of(const struct record_frame *frame)
{
	return (uint32_t)(frame->sp >> RECORD_RULE_SHIFT);
}

static uint64_t sp_of(const struct record_frame *frame)
{
	return frame->sp % (UINT64_C(1) << RECORD_RULE_SHIFT);
}

static void load_frames(struct record_reader *r, const struct walk *w, size_t first, size_t lacking)
{
	for (size_t i = first; i < w->count && r->registers.arch == arch_native(); i++)
		tables_load_frame(&r->tables, r->record->tgid, w, &w->natives[i], i == lacking);
}

/* The copy starts at this one of the record's frames. */
static enum db_stack_end walk_copy(struct record_reader *r, struct walk *w,
				   const struct callers *callers, const struct record_frame *frame)
{
	size_t first = w->count, lacking = first;
	enum db_stack_end end = walk_registers(w, callers);

	/* The program went wrong at the last frame that it has in common with the copy. */
	while (++frame < r->frames + r->record->frame_count && lacking + 1 < w->count &&
	       frame->pc == w->natives[lacking + 1].pc)
		lacking++;
	load_frames(r, w, first, lacking);
	return end;
}

/* Each frame counts only if the one before was left by the rule that we have for it ourselves. */
static enum db_stack_end take_frames(struct record_reader *r, struct walk *w)
{
	const struct record_frame *last = r->frames + r->record->frame_count - 1;
	enum db_stack_end end = DB_STACK_CUT;
	unsigned question = RULE_EXACT;

	for (const struct record_frame *frame = r->frames; frame <= last; frame++) {
		size_t before = w->count;
		const struct rule *rule;

		if (frame == last && (r->record->flags & RECORD_IS_RESUMED)) {
			r->resumed.is_resumed = !question;
			return walk_copy(r, w, &r->resumed, frame);
		}
		rule = walk_add(w, frame->pc, sp_of(frame), question, &end);
		if (rule ? !tables_agree(&r->tables, w, rule_of(frame), rule) : !rule_of(frame)) {
			load_frames(r, w, before, before);
			break;
		}
		if (!rule)
			break;
		question = rule->flags & RULE_SIGNAL ? RULE_EXACT : 0;
	}
	return end;
}

static uint64_t hash_frames(const struct walk *w, size_t first, size_t end)
{
	uint64_t hash = 0;

	for (size_t i = first; i < end; i++)
		hash = hash_mix(hash + w->natives[i].pc);
	return hash;
}

/* The program may go on where the copy ends, but nothing else may differ. */
static enum db_stack_end compare_walks(struct record_reader *r, struct walk *w)
{
	size_t first = w->count;
	struct walk other = *w;
	enum db_stack_end other_end = walk_registers(&other, &r->callers), end;
	uint64_t hash = hash_frames(&other, first, other.count);

	end = take_frames(r, w);
	r->checked++;
	if (w->count < other.count || hash != hash_frames(w, first, other.count) ||
	    ((end != other_end || w->count > other.count) && !other.missed)) {
		log_line("a stack at %#" PRIx64 " has %zu frames by BPF and %zu by its copy",
			 (uint64_t)r->frames->pc, w->count - first, other.count - first);
		r->differing++;
	}
	return end;
}

static enum db_stack_end walk_record(struct walk *w, const struct callers *callers)
{
	struct record_reader *r = container_of(callers, struct record_reader, callers);
	bool is_unfinished = r->record->flags & RECORD_IS_UNFINISHED;
	enum db_stack_end end;

	if (!r->record->frame_count || (is_unfinished && callers->memory_size))
		end = walk_copy(r, w, callers, r->frames);
	else if (r->is_checking && callers->memory_size)
		end = compare_walks(r, w);
	else
		end = take_frames(r, w);
	w->missed = 0; /* the program needs no hole filled */
	return end;
}

static void set_plan(struct capture *capture, const struct capture_plan *plan)
{
	const struct record_reader *r = container_of(capture, struct record_reader, capture);

	program_set(r->tables.program, MAP_PLANS, &r->record->tid, plan);
}

static void set_memory(struct callers *c, const struct record *record, const uint8_t *copy)
{
	size_t skipped = MIN(c->registers->value[c->registers->arch->sp] % 8, record->memory_size);

	c->memory = copy + skipped;
	c->memory_size = record->memory_size - skipped;
}

static void prepare_to_resume(struct record_reader *r, const uint8_t *copy)
{
	const struct record_frame *last = &r->frames[r->record->frame_count - 1];
	struct registers *regs = &r->resumed_registers;
	const struct arch *arch = regs->arch = arch_native();

	regs->value[SLOT_PC] = last->pc;
	regs->value[arch->sp] = sp_of(last);
	regs->value[arch->fp] = r->record->last_fp;
	regs->known = UINT64_C(1) << SLOT_PC | UINT64_C(1) << arch->sp | UINT64_C(1) << arch->fp;
	r->resumed = (struct callers){ .registers = regs };
	set_memory(&r->resumed, r->record, copy);
}

bool record_read(struct record_reader *r, const uint64_t *words, size_t count)
{
	struct cursor in = cursor_over(words, 8 * count);
	const struct record *record = r->record = (const void *)cursor_take(&in, sizeof(*record));
	const uint64_t *kernel, *chain;
	const uint8_t *pieces, *copy;
	struct callers *c = &r->callers;

	*c = (struct callers){ .dropped = true };
	if (!record)
		return false;
	kernel = (const void *)cursor_take(&in, 8 * (size_t)record->kernel_count);
	r->frames = (const void *)cursor_take(&in, sizeof(*r->frames) * record->frame_count);
	pieces = cursor_take(&in, record->capture_size);
	chain = (const void *)cursor_take(&in, 8 * (size_t)record->chain_count);
	copy = cursor_take(&in, record->memory_size);
	if (in.bad)
		return false;

	/* Each chain opens with the address at which that side was left. */
	*c = (struct callers){ .kernel = kernel + 1,
			       .kernel_count = MAX(record->kernel_count, 1U) - 1,
			       .kernel_cut = record->kernel_count >= RECORD_MAX_KERNEL,
			       .has_user_side = record->flags & RECORD_HAS_USER_SIDE,
			       .chain = chain + 1,
			       .chain_count = MAX(record->chain_count, 1U) - 1 };
	if (!c->has_user_side || !arch_take_saved(&r->registers, arch_native(),
						  (const void *)record->saved, SAVED_COUNT))
		return true;
	r->capture =
		(struct capture){ cursor_over(pieces, record->capture_size), record->plan_serial,
				  record->flags & RECORD_CAPTURE_IS_PARTIAL, set_plan };
	c->registers = &r->registers;
	c->walk = walk_record;
	c->capture = &r->capture;
	if ((record->flags & RECORD_IS_RESUMED) && record->frame_count)
		prepare_to_resume(r, copy);
	else
		set_memory(c, record, copy);
	return true;
}
