/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The code that a jitdump lists, each piece with its lines and the time at which it was loaded.  A
 * JIT uses its memory again, so it takes an address and a window to tell which piece a sample saw.
 * jitcode_offset() makes one number of the two, which stands for the address from then on.
 */
#ifndef TALLY_REPORT_SYMBOLS_JITCODE_H
#define TALLY_REPORT_SYMBOLS_JITCODE_H

#include "libutil/base/intmap.h"
#include "report/symbols/symtab.h"

struct jit_line {
	uint64_t address;
	struct source_line source;
};

struct jit_piece {
	uint64_t start, end;
	uint64_t loaded_ms; /* since boot; 0 if not known */
	const char *name;   /* interned */
	size_t first_line, line_count;
	uint64_t lines_start; /* where it was before it moved */
};

/* Zeroed, it has none.  Pieces are added in the order of their loading. */
struct jitcode {
	struct jit_piece *pieces;
	struct jit_line *lines;
	size_t count, line_count;

	/* After jitcode_finish(). */
	struct jit_reach {
		uint64_t start, furthest_end; /* the second, of all up to this one */
		uint32_t piece;
	} * by_start;
	size_t loaded_count;
	struct intmap rivals; /* from two pieces to the one that stands for both, plus 1 */
};

void jitcode_finish(struct jitcode *j);
void jitcode_free(struct jitcode *j);

/* The window is in ms since boot.  An address in no piece is returned as it is. */
uint64_t jitcode_offset(struct jitcode *j, uint64_t address, uint64_t from_ms, uint64_t to_ms);

/* The piece that such an offset is in, or NULL.  Sets *address in any case. */
const struct jit_piece *jitcode_piece(const struct jitcode *j, uint64_t offset, uint64_t *address);

/* At its start this is its first line, even if that begins later. */
struct source_line jitcode_line(const struct jitcode *j, const struct jit_piece *piece,
				uint64_t address);

#endif
