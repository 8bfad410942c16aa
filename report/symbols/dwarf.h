/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Source lines and inlined functions, through libdw.  Only units with samples are read. */
#ifndef TALLY_REPORT_SYMBOLS_DWARF_H
#define TALLY_REPORT_SYMBOLS_DWARF_H

#include "report/symbols/image.h"

struct dwarf;

/* NULL if the image has neither DWARF nor Go's own table.  It holds a descriptor, so open one at a
 * time. */
struct dwarf *dwarf_open(const struct image *image);
void dwarf_close(struct dwarf *d); /* takes NULL, as do the others */

struct source_line dwarf_location(struct dwarf *d, uint64_t address);

/* For the first address of a function: the line that opens it. */
struct source_line dwarf_entry_location(struct dwarf *d, uint64_t address);

/* A function's code in another. */
struct inlining {
	const char *name; /* interned */
	struct source_line declared, called_at;
	const struct inlining *outer; /* NULL if that other was not inlined itself */
};

/* The innermost at the address, within a symbol; or NULL.  Valid until the DWARF is closed. */
const struct inlining *dwarf_inlined(struct dwarf *d, uint64_t address,
				     const struct symbol *within);

#endif
