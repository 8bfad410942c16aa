/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the symbol tables of an ELF file that is in memory. */
#ifndef TALLY_LIBUTIL_ELF_SYMTABLES_H
#define TALLY_LIBUTIL_ELF_SYMTABLES_H

#include "libutil/elf/rawelf.h"

/* Both lie within the file, and the strings end with a NUL. */
struct symtable {
	struct cursor symbols, strings;
};

/* .symtab.  These return false if there is no such table. */
bool symtables_full(const struct rawelf *elf, struct symtable *table);

/* .dynsym, found as the loader finds it, and so also after "sstrip". */
bool symtables_dynamic(const struct rawelf *elf, struct symtable *table);

#endif
