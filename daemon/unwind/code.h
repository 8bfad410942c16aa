/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A binary as the unwinder reads it: by the addresses that it was linked at, a little at a time. */
#ifndef TALLY_DAEMON_UNWIND_CODE_H
#define TALLY_DAEMON_UNWIND_CODE_H

#include "daemon/unwind/fde.h"
#include "daemon/unwind/table.h"
#include "libutil/elf/gopclntab.h"

#define CODE_MAX_SEGMENTS 16
#define CODE_WINDOW 512

struct code {
	struct rawelf elf;
	struct rawelf_part segments[CODE_MAX_SEGMENTS];
	unsigned segment_count;
	struct rawelf_part arm_index; /* of size 0 if there is none */
	struct rawelf_part debug_link;
	struct fde_tables frames;
	struct unwind_table table;
	struct gopclntab go; /* for go.c to open */

	struct {
		uint64_t start, searched_to;
	} prologue; /* the last that was found by looking back */

	uint64_t window_start;
	size_t window_size;
	uint8_t window[CODE_WINDOW];
};

/* Takes over elf's descriptor, or its memory from malloc(), even if it is no ELF file. */
bool code_open(struct code *code, struct rawelf elf);
void code_close(struct code *code);
size_t code_memory(const struct code *code); /* that its tables take */

/* False if the byte at that offset of the file is not loaded. */
bool code_address_of(const struct code *code, uint64_t offset, uint64_t *address);

/* Up to 16 bytes, valid until the next call; zeros if the file does not have them all. */
const uint8_t *code_bytes(struct code *code, uint64_t address, size_t size);

bool code_has(struct code *code, uint64_t address);

/* An instruction, or 0. */
uint32_t code_word(struct code *code, uint64_t address);
uint32_t code_half(struct code *code, uint64_t address);

/* Whether it lies in the few instructions with which the program starts. */
bool code_is_entry(const struct code *code, uint64_t address, bool exact);

/* The low "bits" bits of an instruction, as a signed number. */
static inline int32_t code_signed(uint32_t value, unsigned bits)
{
	return (int32_t)(value << (32 - bits)) >> (32 - bits);
}

#endif
