/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs a DWARF line program one sequence at a time.
 *
 * libdw sorts all of a unit's rows together.  A linker moves the code that it discards to address
 * 0, so the rows of a long dead function end up among those of live code, and cannot be told from
 * them. So we take only the names of files from libdw.
 */
#ifndef TALLY_REPORT_SYMBOLS_LINEPROG_H
#define TALLY_REPORT_SYMBOLS_LINEPROG_H

struct line_row {
	uint64_t address;
	uint32_t file, line, discriminator;
	uint32_t order; /* in the program; 0 for a row that ends a sequence */
};

struct line_rows {
	struct line_row *items;
	size_t count;
};

/*
 * The rows of the sequences that start at "lowest" or above, by address and order.  The caller
 * frees them.
 */
struct line_rows lineprog_run(struct cursor program, bool big_endian, uint64_t lowest);

/* The row for an address: of several, the first or the last.  NULL if it is in no sequence. */
const struct line_row *lineprog_find(const struct line_rows *rows, uint64_t address, bool first);

#endif
