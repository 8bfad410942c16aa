/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Kernel symbol lists, as in System.map and /proc/kallsyms: "ADDRESS TYPE NAME [MODULE]". */
#ifndef TALLY_LIBUTIL_ELF_SYMLIST_H
#define TALLY_LIBUTIL_ELF_SYMLIST_H

#include "libutil/os/lines.h"

struct symlist_entry {
	uint64_t address;
	char type;
	const char *name;
	const char *module; /* NULL for the kernel itself */
};

/*
 * Reads the next symbol, whose strings last until the next call.  Passes over blank lines,
 * comments and undefined symbols.  Returns 1, 0 at the end, or an error that gives path and line.
 */
int symlist_next(struct lines *lines, const char *path, struct symlist_entry *entry,
		 struct errmsg *err);

/* For _stext, the address that offsets in the kernel count from; for any other symbol, 0. */
uint64_t symlist_origin(const struct symlist_entry *entry);

/* Whether the symbol starts code, rather than data or a gap. */
bool symlist_is_code(const struct symlist_entry *entry);

/* Whether the name is a label for the start of a stretch of code, rather than a function. */
bool symlist_is_marker(const char *name);

/* Whether the name only marks ARM, Thumb, A64 or RISC-V code or data, or is a local label. */
bool symlist_is_noise(const char *name);

#endif
