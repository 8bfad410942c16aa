/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Source lines and inlined functions, through libdw.  Only units with samples are read. */
#ifndef TALLY_REPORT_SYMBOLS_DWARF_H
#define TALLY_REPORT_SYMBOLS_DWARF_H

#include "report/symbols/image.h"

struct dwarf;

/*
 * NULL if the image has neither DWARF nor Go's own table.  It holds a descriptor, so open one at a
 * time.
 */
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

/* Where an address is in one function, as the compiler sees it. */
struct scope {
	const char *name; /* the linkage name, if there is one; interned */
	unsigned declared_at, line, discriminator;
};

#define DWARF_MAX_SCOPES 200

/*
 * Gives the innermost inlined function, and so on out to the one that has the code.  Returns how
 * many; 0 unless all have names, and the last the line of its declaration.
 */
size_t dwarf_scopes(struct dwarf *d, uint64_t address, const struct symbol *within,
		    struct scope scopes[DWARF_MAX_SCOPES]);

#endif
