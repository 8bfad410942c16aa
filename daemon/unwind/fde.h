/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the frame description entry (FDE) for an address, in .eh_frame or .debug_frame.  The binary
 * is any user's, so all that is read from it is bounded, and what is beyond a bound is left out.
 */
#ifndef TALLY_DAEMON_UNWIND_FDE_H
#define TALLY_DAEMON_UNWIND_FDE_H

#include "libutil/elf/rawelf.h"

#define FDE_MAX_TABLE (8 << 20) /* bytes of .eh_frame_hdr; or, inflated, of a table without one */
#define FDE_MAX_ENTRY (64 << 10)

/* An FDE with what its common information entry (CIE) says.  Valid until the next search. */
struct fde {
	uint64_t start, size; /* of the code */
	uint64_t code_alignment;
	int64_t data_alignment;
	uint64_t return_column;
	bool is_signal_frame, big_endian;
	struct cursor initial, instructions;
};

struct fde_table {
	bool is_debug_frame;
	uint64_t address, offset, size; /* of the section; or of the segment that was last read */
	struct buf whole; /* unless .eh_frame_hdr lets it be read an entry at a time */

	/* Sorted pairs of little-endian 32-bit distances from "base": of code, and of its FDE. */
	struct buf index;
	uint64_t base;

	struct buf entry, common; /* the last FDE and CIE that were read... */
	uint64_t common_at;	  /* ...and where the CIE is */
};

/* A zeroed set is empty. */
struct fde_tables {
	struct fde_table exception, debug;
};

void fde_open(struct fde_tables *t, const struct rawelf *elf);

/* To be shown each section; after those of the binary, those of its debug file. */
void fde_take_section(struct fde_tables *t, const struct rawelf *elf, const char *name,
		      const struct rawelf_part *section);
void fde_close(struct fde_tables *t);
size_t fde_bytes(const struct fde_tables *t);

/* If there is none, *next is where the next one starts, or UINT64_MAX. */
bool fde_find(struct fde_tables *t, const struct rawelf *elf, uint64_t address, struct fde *fde,
	      uint64_t *next);

#endif
