/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Only the stack pointer and the frame pointer are followed, which is all that a caller needs. */
#include "daemon/unwind/arch/x86/trace.h"

#include "daemon/unwind/arch/x86/decode.h"

#define MAX_INSTRUCTIONS 1024
#define MAX_BRANCHES 32
#define MAX_PROLOGUE_GAP 64 /* bytes */
#define NOT_SAVED INT32_MIN

/* Offsets are from the stack pointer at the start. */
struct path {
	uint64_t address;
	int32_t sp;
	int32_t highest_sp;    /* so far: what lies below has been pushed on the way */
	int32_t fp_at;	       /* where the caller's frame pointer is, if not in the register */
	bool is_after_push_fp; /* and nothing has moved the stack pointer since */
};

struct trace {
	struct path path, pending[MAX_BRANCHES];
	uint64_t targets[MAX_BRANCHES];
	unsigned pending_count, target_count;
	int32_t word;
};

enum effect {
	GOES_ON,
	DEAD_END,
	IN_BODY,
	RETURNS
};

/* False if it has been there, or to too many places. */
static bool note_target(struct trace *t, uint64_t address)
{
	for (unsigned i = 0; i < t->target_count; i++)
		if (t->targets[i] == address)
			return false;
	if (t->target_count == MAX_BRANCHES)
		return false;
	t->targets[t->target_count++] = address;
	return true;
}

static enum effect move_sp(struct path *p, int64_t amount)
{
	if (llabs(p->sp + amount) > INT32_MAX / 2)
		return DEAD_END;
	p->sp += (int32_t)amount;
	p->is_after_push_fp = false;
	p->highest_sp = MAX(p->highest_sp, p->sp);
	return GOES_ON;
}

static enum effect push(struct trace *t, unsigned reg)
{
	enum effect effect = move_sp(&t->path, -t->word);

	t->path.is_after_push_fp = reg == X86_FP;
	return effect;
}

static enum effect pop(struct trace *t, unsigned reg)
{
	struct path *p = &t->path;

	if (reg == X86_FP && p->sp >= p->highest_sp)
		p->fp_at = p->sp;
	return reg == X86_SP ? DEAD_END : move_sp(p, t->word);
}

/* The instructions that have a ModRM byte. */
static enum effect compute(struct trace *t, const struct x86_instruction *op)
{
	bool is_move = op->opcode == 0x89 || op->opcode == 0x8b;
	bool writes_reg = op->opcode == 0x8d ||
			  (op->opcode < 0x90 && op->opcode % 8 == 3 && op->opcode != 0x83);
	unsigned to = writes_reg ? op->reg : op->rm, from = writes_reg ? op->rm : op->reg;

	if (!op->is_whole_word || op->opcode >= X86_ESCAPED || (op->opcode | 2) == 0x3b)
		return GOES_ON;
	/* Setting up a frame is as good as a return, from just above the frame pointer. */
	if (is_move && to == X86_FP && from == X86_SP && t->path.is_after_push_fp)
		return pop(t, X86_FP) == GOES_ON ? RETURNS : DEAD_END;
	if (to != X86_SP)
		return GOES_ON;
	if ((is_move && from == X86_FP) || (op->opcode == 0x8d && op->base == X86_FP))
		return IN_BODY;
	if (op->opcode == 0x8d && op->base == X86_SP)
		return move_sp(&t->path, op->displacement);
	if ((op->opcode | 2) == 0x83 && (op->reg == 0 || op->reg == 5))
		return move_sp(&t->path, op->reg ? -(int64_t)op->immediate : op->immediate);
	return DEAD_END;
}

static enum effect execute(struct trace *t, const struct x86_instruction *op)
{
	struct path *p = &t->path;
	uint64_t target = p->address + (uint64_t)op->immediate;

	switch (op->opcode) {
	case 0x50 ... 0x57:
	case 0x68:
	case 0x6a:
	case 0x9c:
		return push(t, op->opcode < 0x58 ? op->low_register : X86_NO_REGISTER);
	case 0x58 ... 0x5f:
		return pop(t, op->low_register);
	case 0x8f:
	case 0x9d:
		return pop(t, op->rm);
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
	case X86_ESCAPED + 0x80 ... X86_ESCAPED + 0x8f:
		if (note_target(t, target)) {
			t->pending[t->pending_count] = *p;
			t->pending[t->pending_count++].address = target;
		}
		return GOES_ON;
	case 0xe9:
	case 0xeb:
		p->address = target;
		return note_target(t, target) ? GOES_ON : DEAD_END;
	case 0xc2:
	case 0xc3:
		return p->sp >= p->highest_sp ? RETURNS : DEAD_END;
	case 0xc9:
	case 0xe8:
		return IN_BODY;
	case 0xff:
		/* A jump through a fixed address is a PLT's; another may be a switch. */
		if ((op->reg & 7) == 4 && op->is_fixed_address)
			return RETURNS;
		return (op->reg & 7) < 2    ? GOES_ON
		       : (op->reg & 7) == 2 ? IN_BODY
		       : (op->reg & 7) == 6 ? push(t, op->rm)
					    : DEAD_END;
	default:
		return compute(t, op);
	}
}

/* A compiler may put other work between the push of the frame pointer and the setting of it. */
static bool follows_push_fp(struct code *code, const struct arch *arch, uint64_t address)
{
	for (uint64_t start = address; address - start < MAX_PROLOGUE_GAP; start--) {
		struct trace t = { .path = { .address = start, .is_after_push_fp = true },
				   .word = arch->word_size };
		struct x86_instruction op;
		bool goes_on = *code_bytes(code, start - 1, 1) == 0x50 + X86_FP;

		for (unsigned count = 0; goes_on && t.path.address < address; count++) {
			goes_on = count < MAX_PROLOGUE_GAP && x86_decode(code, t.path.address, &op);
			t.path.address += goes_on ? op.length : 0;
			goes_on = goes_on && execute(&t, &op) == GOES_ON && t.path.is_after_push_fp;
		}
		if (goes_on && t.path.address == address)
			return true;
	}
	return false;
}

enum x86_trace x86_trace_find_rule(struct code *code, const struct arch *arch, uint64_t address,
				   struct rule *rule)
{
	struct trace t = { .path = { .address = address, .fp_at = NOT_SAVED },
			   .word = arch->word_size };
	enum x86_trace result = X86_TRACE_LOST;

	t.path.is_after_push_fp = follows_push_fp(code, arch, address);
	for (unsigned count = 0; count < MAX_INSTRUCTIONS; count++) {
		struct x86_instruction op;
		enum effect effect = DEAD_END;

		if (x86_decode(code, t.path.address, &op)) {
			t.path.address += op.length;
			effect = execute(&t, &op);
		}
		if (effect == RETURNS && t.path.sp >= 0) {
			rule_add(rule, SLOT_PC, arch->sp, t.path.sp, true);
			rule_add(rule, arch->sp, arch->sp, t.path.sp + t.word, false);
			if (t.path.fp_at != NOT_SAVED)
				rule_add(rule, arch->fp, arch->sp, t.path.fp_at, true);
			return X86_TRACE_FOUND;
		}
		if (effect == IN_BODY)
			return X86_TRACE_IN_BODY;
		if (effect == GOES_ON)
			continue;
		if (t.path.fp_at != NOT_SAVED)
			result = X86_TRACE_IN_BODY;
		if (!t.pending_count)
			break;
		t.path = t.pending[--t.pending_count];
	}
	return result;
}
