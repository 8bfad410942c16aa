/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The functions that an ELF file names. */
#ifndef TALLY_REPORT_SYMBOLS_ELFSYMS_H
#define TALLY_REPORT_SYMBOLS_ELFSYMS_H

#include "report/symbols/object.h"
#include "report/symbols/symtab.h"

bool elfsyms_has_symtab(const struct object *object);

/*
 * Adds the functions of "code" that "names" has in its full or its dynamic table.  The two are the
 * same, or the second is a debug file of the first.
 */
void elfsyms_add(struct symtab *table, const struct object *code, const struct object *names);

/* A function as the full table has it. */
struct elfsyms_exact {
	uint64_t start;
	const char *name;
	uint32_t local_number; /* among the local symbols of that name, from 1; 0 if it is global */
};

/* All of them, aliases too, by address, for the caller to free. */
struct elfsyms_exact *elfsyms_list_exact(const struct object *code, const struct object *names,
					 size_t *count);

/* Adds the mapping symbols, such as "$t", each reaching to the next. */
void elfsyms_add_mapping(struct symtab *table, const struct object *code,
			 const struct object *names);

/* What to add to an address in "names" to get one in "code", which may have been prelinked. */
uint64_t elfsyms_bias(const struct object *code, const struct object *names);

/* The value of a symbol of any type. */
bool elfsyms_value(const struct object *object, const char *name, uint64_t *value);

/* The name of a dynamic symbol; NULL if there is none. */
const char *elfsyms_dynamic_name(const struct object *object, size_t index);

#endif
