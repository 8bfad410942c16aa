/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From addresses to the functions that hold them. */
#ifndef TALLY_REPORT_SYMBOLS_SYMTAB_H
#define TALLY_REPORT_SYMBOLS_SYMTAB_H

#include "libutil/elf/naming.h"

struct source_line {
	const char *file; /* interned; NULL if not known */
	unsigned line;
};

/* Another name for the very same bytes. */
struct alias {
	const char *name;
	struct alias *next;
};

struct symbol {
	const char *name; /* as in the file; "" only ends the symbol before */
	uint64_t start, end;
	enum symbol_rank rank;
	bool sized;	    /* if not, "end" is a limit, and it stops at the next symbol */
	bool compressed;    /* Thumb or MIPS16 code */
	bool may_be_folded; /* with another: nothing in its entry says that it is only an alias */
	struct source_line source; /* of its start, once that has been looked up */
	struct alias
		*aliases; /* the names of this place that may be folded, if there are several */
};

/* A zeroed table is empty.  It borrows the names. */
struct symtab {
	struct symbol *symbols;
	size_t count;
	bool finished;
	/* For each, 1 + the index of the last before it that reaches further; or 0. */
	size_t *outer;

	/* For each 2^shift bytes from the first symbol on, how many symbols start before them. */
	uint32_t *buckets;
	size_t bucket_count;
	unsigned shift;
};

void symtab_add(struct symtab *table, struct symbol symbol);

/* Sorts the table and keeps the best of each set of aliases.  Needed before the rest. */
void symtab_finish(struct symtab *table);

/* The same for a list such as kallsyms.  Its last symbol has no end, and so is dropped. */
void symtab_finish_list(struct symtab *table);

/* The innermost symbol that covers the address, or NULL.  Never merely the nearest. */
struct symbol *symtab_find(const struct symtab *table, uint64_t address);

/* The same, and quicker if it is the guess, which is one of the table's or NULL. */
struct symbol *symtab_find_again(const struct symtab *table, struct symbol *guess,
				 uint64_t address);

void symtab_free(struct symtab *table);

void symtab_add_alias(struct symbol *kept, const char *name);

#endif
