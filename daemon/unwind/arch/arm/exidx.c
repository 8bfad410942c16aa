/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/unwind/arch/arm/exidx.h"

#include "daemon/unwind/arch/arm/registers.h"

#define CANNOT_UNWIND 1
#define COMPACT 0x80000000
#define FINISH 0xb0

/* The opcodes are packed into words, from the top byte down. */
struct opcodes {
	struct code *code;
	uint32_t word, next_address;
	unsigned bytes_left, words_left;
};

static uint32_t word_at(struct code *code, uint32_t address)
{
	return (uint32_t)load_uint(code_bytes(code, address, 4), 4, code->elf.big_endian);
}

/* Tables refer to addresses by a distance of 31 bits. */
static uint32_t follow(struct code *code, uint32_t address)
{
	return address + (uint32_t)code_signed(word_at(code, address), 31);
}

/* The address of the last entry that starts at or before the given one, or 0. */
static uint32_t find_entry(struct code *code, uint32_t address, uint64_t *end)
{
	uint32_t table = (uint32_t)code->arm_index.address;
	uint32_t low = 0, high = (uint32_t)code->arm_index.size / 8;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;
		uint32_t start = follow(code, table + 8 * middle);

		if (start <= address) {
			low = middle + 1;
		} else {
			high = middle;
			*end = MIN(*end, start);
		}
	}
	return low ? table + 8 * (low - 1) : 0;
}

static bool open_opcodes(struct opcodes *in, uint32_t entry)
{
	uint32_t at = entry + 4, word = word_at(in->code, at);

	if (word == CANNOT_UNWIND)
		return false;
	if (!(word & COMPACT))
		word = word_at(in->code, at = follow(in->code, at));
	in->bytes_left = 3;
	if (!(word & COMPACT)) {
		/* This names a personality routine.  All that exist put the opcodes next. */
		word = word_at(in->code, at += 4);
		in->words_left = word >> 24;
	} else if (word >> 24 != 0x80) {
		in->words_left = word >> 16 & 0xff;
		in->bytes_left = 2;
	}
	in->word = word;
	in->next_address = at + 4;
	return word != 0;
}

static uint32_t next_byte(struct opcodes *in)
{
	if (!in->bytes_left && in->words_left) {
		in->word = word_at(in->code, in->next_address);
		in->next_address += 4;
		in->words_left--;
		in->bytes_left = 4;
	}
	return in->bytes_left ? in->word >> 8 * --in->bytes_left & 0xff : FINISH;
}

static uint32_t next_number(struct opcodes *in)
{
	uint32_t value = 0, byte = 0x80;

	for (unsigned shift = 0; (byte & 0x80) && shift < 28; shift += 7) {
		byte = next_byte(in);
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

/* The bytes by which an opcode that restores none of our registers moves the stack; or 0. */
static uint32_t distance_of(struct opcodes *in, uint32_t op)
{
	if (op < 0x80)
		return op & 0x40 ? -(4 * ((op & 0x3f) + 1)) : 4 * (op + 1);
	if (op == 0xb2)
		return 0x204 + 4 * next_number(in);
	if (op == 0xb3 || op == 0xc6 || op == 0xc8 || op == 0xc9)
		return 8 * ((next_byte(in) & 15) + 1) + (op == 0xb3 ? 4 : 0);
	if ((op >= 0xb8 && op <= 0xc5) || (op & 0xf8) == 0xd0)
		return 8 * ((op & 7) + 1) + (op < 0xc0 ? 4 : 0);
	return 0;
}

static bool obey(struct opcodes *in, uint32_t op, struct model *m)
{
	uint32_t mask = 0, distance = 0;

	if (op >> 4 == 9) {
		m->reg[ARM_SP] = m->reg[op & 15];
		return true;
	}
	if (op >> 4 == 8)
		mask = ((op & 15) << 8 | next_byte(in)) << 4;
	else if (op >> 4 == 10)
		mask = ((2U << (op & 7)) - 1) << 4 | (op & 8) << 11;
	else if (op == 0xb1)
		mask = next_byte(in) & 15;
	else
		distance = distance_of(in, op);
	arm_move_many(m, ARM_SP, mask, MOVE_POP);
	model_add(m, ARM_SP, ARM_SP, model_constant(distance), false);
	return mask || distance;
}

bool exidx_find_rule(struct code *code, uint64_t address, uint64_t *end, struct rule *rule)
{
	uint32_t entry = find_entry(code, (uint32_t)address, end), op;
	struct opcodes in = { .code = code };
	struct model m;

	if (!entry || !open_opcodes(&in, entry))
		return false;
	arm_init_model(&m);
	while ((op = next_byte(&in)) != FINISH)
		if (!obey(&in, op, &m))
			return false;
	return arm_make_rule(&m, m.reg[m.reg[ARM_PC].base == SLOT_NONE ? ARM_LR : ARM_PC], rule);
}
