/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The functions and lines of a Go program that has been stripped. */
#ifndef TALLY_REPORT_SYMBOLS_GOLANG_H
#define TALLY_REPORT_SYMBOLS_GOLANG_H

#include "libutil/elf/gopclntab.h"
#include "report/symbols/object.h"
#include "report/symbols/symtab.h"

/* Valid for as long as its object is. */
struct golang {
	struct rawelf elf;
	struct gopclntab table;
};

/* False if the object is no Go program. */
bool golang_open(struct golang *go, const struct object *object);

void golang_add_symbols(const struct golang *go, struct symtab *symbols);
struct source_line golang_location(const struct golang *go, uint64_t address);

#endif
