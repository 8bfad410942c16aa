/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/unwind/code.h"

#include <elf.h>

/* The dynamic linker's entry makes its last call within this, and no start-up code is shorter. */
#define ENTRY_CALLS 96
#define ENTRY_LEAST 24

static void take_section(void *context, const char *name, const struct rawelf_part *section)
{
	struct code *code = context;

	fde_take_section(&code->frames, &code->elf, name, section);
	gopclntab_note_section(&code->go, name, section);
	if (strcmp(name, ".gnu_debuglink") == 0)
		code->debug_link = *section;
}

bool code_open(struct code *code, struct rawelf elf)
{
	struct rawelf_part part;

	*code = (struct code){ .elf = elf };
	if (rawelf_read_header(&code->elf) < 0 || code->elf.relocatable)
		return false;
	for (unsigned i = 0; i < code->elf.count && rawelf_read_part(&code->elf, i, &part) == 0;
	     i++) {
		if (part.kind == RAWELF_ARM_INDEX)
			code->arm_index = part;
		else if ((part.kind == RAWELF_CODE || part.kind == RAWELF_DATA) &&
			 code->segment_count < CODE_MAX_SEGMENTS)
			code->segments[code->segment_count++] = part;
	}
	code->table.base = code->segments[0].address; /* they come in rising order */
	fde_open(&code->frames, &code->elf);
	rawelf_for_each_section(&code->elf, take_section, code);
	return true;
}

void code_close(struct code *code)
{
	fde_close(&code->frames);
	table_clear(&code->table);
	if (code->elf.fd >= 0)
		close(code->elf.fd);
	free((void *)(uintptr_t)code->elf.data);
}

size_t code_memory(const struct code *code)
{
	return fde_bytes(&code->frames) + table_bytes(&code->table);
}

bool code_address_of(const struct code *code, uint64_t offset, uint64_t *address)
{
	for (const struct rawelf_part *s = code->segments; s < code->segments + code->segment_count;
	     s++) {
		if (s->kind == RAWELF_CODE && offset >= s->offset &&
		    offset - s->offset <= s->size) {
			*address = s->address + (offset - s->offset);
			return true;
		}
	}
	return false;
}

/* Starts a little early, as the code before an address is often looked at next. */
static void move_window(struct code *code, uint64_t address)
{
	code->window_size = 0;
	for (const struct rawelf_part *s = code->segments; s < code->segments + code->segment_count;
	     s++) {
		uint64_t at = address - s->address;
		size_t size;

		if (at >= s->size)
			continue;
		at -= MIN(at, CODE_WINDOW / 4);
		size = (size_t)MIN(s->size - at, CODE_WINDOW);
		code->window_start = s->address + at;
		if (rawelf_read(&code->elf, code->window, size, s->offset + at) == 0)
			code->window_size = size;
		return;
	}
}

static bool is_in_window(const struct code *code, uint64_t address, size_t size)
{
	return size <= code->window_size &&
	       address - code->window_start <= code->window_size - size;
}

const uint8_t *code_bytes(struct code *code, uint64_t address, size_t size)
{
	static const uint8_t zeros[16];

	if (unlikely(!is_in_window(code, address, size))) {
		move_window(code, address);
		if (!is_in_window(code, address, size))
			return zeros;
	}
	return code->window + (address - code->window_start);
}

bool code_has(struct code *code, uint64_t address)
{
	code_bytes(code, address, 1);
	return is_in_window(code, address, 1);
}

/* ARM's instructions are little-endian whatever its data is. */
static bool is_big_endian(const struct code *code)
{
	return code->elf.big_endian && code->elf.machine != EM_ARM &&
	       code->elf.machine != EM_AARCH64;
}

uint32_t code_word(struct code *code, uint64_t address)
{
	uint32_t word = load_le32(code_bytes(code, address, 4));

	return is_big_endian(code) ? __builtin_bswap32(word) : word;
}

uint32_t code_half(struct code *code, uint64_t address)
{
	const uint8_t *bytes = code_bytes(code, address, 2);
	bool first_is_high = is_big_endian(code);

	return (uint32_t)bytes[!first_is_high] << 8 | bytes[first_is_high];
}

bool code_is_entry(const struct code *code, uint64_t address, bool exact)
{
	uint64_t entry = code->elf.entry & ~UINT64_C(1);

	return entry && address - entry < (exact ? ENTRY_LEAST : ENTRY_CALLS);
}
