/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the loader reads in a binary, and so what even "sstrip" leaves. */
#ifndef TALLY_REPORT_SYMBOLS_DYNAMIC_H
#define TALLY_REPORT_SYMBOLS_DYNAMIC_H

#include "report/symbols/object.h"

/* The dynamic symbols, found without section headers.  False if there are none. */
bool dynamic_symbols(const struct object *object, Elf_Data **symbols, struct cursor *strings);

/* The start of the first function above an address that has unwind information; or UINT64_MAX. */
uint64_t dynamic_next_function(const struct object *object, uint64_t address);

/*
 * The nth function that has unwind information; empty if its end cannot be read.  False after the
 * last.
 */
bool dynamic_function(const struct object *object, size_t n, uint64_t *start, uint64_t *end);

#endif
