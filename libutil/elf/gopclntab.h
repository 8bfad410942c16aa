/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The table by which Go's runtime finds its own functions, lines and frames, and which stripping
 * therefore leaves.  This reads the layouts from Go 1.18 on, and trusts nothing in them.
 */
#ifndef TALLY_LIBUTIL_ELF_GOPCLNTAB_H
#define TALLY_LIBUTIL_ELF_GOPCLNTAB_H

#include "libutil/elf/rawelf.h"

/* Zeroed at first. */
struct gopclntab {
	struct rawelf_part section, code;

	/* Set by gopclntab_open(). */
	uint32_t count;	  /* of functions */
	unsigned quantum; /* the unit of distances in the code */
	bool has_start_lines;
	uint64_t text;					 /* the address of the first function */
	uint64_t names, units, files, values, functions; /* offsets in the section */
};

enum go_function_flag {
	GO_TOP_FRAME = 1, /* it has no caller */
	GO_WRITES_SP = 2, /* it moves to another stack */
};

struct go_function {
	uint64_t start, end;
	uint32_t name, unit;
	uint32_t frame_sizes, files, lines; /* for gopclntab_value() */
	unsigned flags;
};

/* To be shown each section, before the table is opened. */
rawelf_visitor gopclntab_note_section;

/* False if there is no table, or its layout is unknown. */
bool gopclntab_open(struct gopclntab *t, const struct rawelf *elf);

bool gopclntab_function(const struct gopclntab *t, const struct rawelf *elf, uint32_t index,
			struct go_function *f);
bool gopclntab_find(const struct gopclntab *t, const struct rawelf *elf, uint64_t address,
		    struct go_function *f);

/* What one of a function's tables gives for an address; or -1. */
int32_t gopclntab_value(const struct gopclntab *t, const struct rawelf *elf,
			const struct go_function *f, uint32_t table, uint64_t address);

/* These cut the text to fit, and give "" for none. */
void gopclntab_name(const struct gopclntab *t, const struct rawelf *elf,
		    const struct go_function *f, char *text, size_t size);
void gopclntab_file(const struct gopclntab *t, const struct rawelf *elf,
		    const struct go_function *f, uint64_t address, char *text, size_t size);

#endif
