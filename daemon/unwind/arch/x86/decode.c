/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/unwind/arch/x86/decode.h"

#define LONGEST 15
#define REX_W 8

/*
 * What follows each opcode: "." nothing; "b", "w" or "z" an immediate of 1 byte, 2, or the
 * operand's size up to 4; "v" one of the operand's size; "a" an address; "m" a ModRM byte; "B" and
 * "Z" that and an immediate.  "p" is a prefix, and "-" not valid or too rare.
 */
/* clang-format off */
static const char plain[] =
	"mmmmbz--mmmmbz--" "mmmmbz--mmmmbz--" "mmmmbzp-mmmmbzp-" "mmmmbzp-mmmmbzp-"
	"................" "................" "---mppppzZbB...." "bbbbbbbbbbbbbbbb"
	"BZ-Bmmmmmmmmmmmm" "..........-....." "aaaa....bz......" "bbbbbbbbvvvvvvvv"
	"BBw.--BZ-.---b--" "mmmm---.mmmmmmmm" "bbbbbbbbzz-b...." "p-pp-.mm......mm";
static const char escaped[] =
	"mmmm-.-------m--" "mmmmmmmmmmmmmmmm" "--------mmmmmmmm" "-.-.----m-B-----"
	"mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mmmmmmmm"
	"zzzzzzzzzzzzzzzz" "mmmmmmmmmmmmmmmm" "--.mBm-----mBmmm" "mmmmmmmmm-Bmmmmm"
	"mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmm-";
/* clang-format on */

static int32_t take_signed(struct cursor *in, unsigned size)
{
	return size ? code_signed((uint32_t)cursor_uint(in, size, false), MIN(8 * size, 32)) : 0;
}

/* Returns what follows it. */
static char take_opcode(struct cursor *in, unsigned first, struct x86_instruction *out)
{
	unsigned map = 1, second;

	out->opcode = first;
	if (first == 0xc4 || first == 0xc5 || first == 0x62) {
		second = cursor_byte(in);
		map = first == 0xc5 ? 1 : second & 7;
		cursor_take(in, first == 0x62 ? 2 : first == 0xc4);
	} else if (first != 0x0f) {
		return plain[first];
	}
	second = cursor_byte(in);
	out->opcode = first == 0x0f ? X86_ESCAPED + second : X86_VECTOR;
	if (first == 0x0f && (second | 2) == 0x3a) {
		out->opcode = X86_VECTOR;
		cursor_byte(in);
	}
	if (map == 1)
		return escaped[second];
	return map == 3 ? 'B' : 'm';
}

static void take_modrm(struct cursor *in, unsigned rex, struct x86_instruction *out)
{
	unsigned byte = cursor_byte(in), mod = byte >> 6, rm = byte & 7;
	unsigned sib = mod != 3 && rm == 4 ? cursor_byte(in) : X86_SP << 3 | rm;
	bool has_no_base = mod == 0 && (sib & 7) == 5;

	out->reg = (byte >> 3 & 7) | (rex & 4) << 1;
	if (mod == 3) {
		out->rm = rm | (rex & 1) << 3;
		return;
	}
	if (!has_no_base && (sib >> 3 & 7) == X86_SP && !(rex & 2))
		out->base = (sib & 7) | (rex & 1) << 3;
	out->is_fixed_address = mod == 0 && rm == 5;
	out->displacement = take_signed(in, mod == 2 || has_no_base ? 4 : mod);
}

static unsigned immediate_size(char form, unsigned operand_size, bool wide)
{
	switch (tolower((unsigned char)form)) {
	case 'b':
		return 1;
	case 'w':
		return 2;
	case 'z':
		return MIN(operand_size, 4);
	case 'v':
		return operand_size;
	case 'a':
		return wide ? 8 : 4;
	default:
		return 0;
	}
}

bool x86_decode(struct code *code, uint64_t address, struct x86_instruction *out)
{
	struct cursor in = cursor_over(code_bytes(code, address, LONGEST), LONGEST);
	unsigned byte, rex = 0, operand_size = 4;
	char form;

	*out = (struct x86_instruction){ .reg = X86_NO_REGISTER,
					 .rm = X86_NO_REGISTER,
					 .base = X86_NO_REGISTER };
	while (plain[byte = cursor_byte(&in)] == 'p')
		operand_size = byte == 0x66 ? 2 : operand_size;
	if (code->elf.wide && byte >> 4 == 4) {
		rex = byte;
		byte = cursor_byte(&in);
	}
	operand_size = rex & REX_W ? 8 : operand_size;
	out->is_whole_word = operand_size == (code->elf.wide ? 8 : 4);
	out->low_register = (byte & 7) | (rex & 1) << 3;
	form = take_opcode(&in, byte, out);
	if (form == 'm' || form == 'B' || form == 'Z')
		take_modrm(&in, rex, out);
	/* Of these two groups, only "test" has an immediate. */
	if ((out->opcode | 1) == 0xf7 && (out->reg & 7) < 2)
		form = out->opcode == 0xf6 ? 'b' : 'z';
	out->immediate = take_signed(&in, immediate_size(form, operand_size, code->elf.wide));
	out->length = LONGEST - (unsigned)in.left;
	return !in.bad && form != '-' && form != 'p' && code_has(code, address + LONGEST - 1);
}
