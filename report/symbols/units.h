/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An image's DWARF, opened and indexed by address: what the readers of lines and inlining share. */
#ifndef TALLY_REPORT_SYMBOLS_UNITS_H
#define TALLY_REPORT_SYMBOLS_UNITS_H

#include <elfutils/libdwfl.h>

#include "report/symbols/dwarf.h"
#include "report/symbols/golang.h"
#include "report/symbols/lineprog.h"
#include "report/symbols/package.h"

/* The addresses of a unit, or of an inlined function. */
struct span {
	uint64_t start, end;
	size_t rank;	 /* the unit's index; or the depth */
	size_t instance; /* of an inlined function */
};

struct spans {
	struct span *items;
	size_t count;
};

struct instance {
	Dwarf_Die die;
	size_t parent;		  /* 1 + its index, or 0 */
	struct inlining inlining; /* its name is NULL until it has been looked up */
};

struct unit {
	Dwarf_Die die, body;	       /* with split DWARF, the skeleton and the unit in the .dwo */
	struct package_unit *packaged; /* where that is from a .dwp instead */
	bool has_rows, indexed;
	struct line_rows rows;
	struct spans inlined;
	struct instance *instances;
	size_t instance_count;
	bool has_functions; /* the next three, which only dwarf_scopes() needs */
	struct spans functions;
	Dwarf_Die *function_dies;
	size_t function_count;
	const char *last_raw, *last_file;
};

struct dwarf {
	const struct object *code, *package;
	Dwarf *dwarf, *shared;
	int fd;
	uint64_t bias;
	uint64_t lowest; /* address of any code: linkers move what they discard to 0 or near it */
	bool said_split;
	struct golang go; /* instead of all else, where it has any functions */

	/* A module's DWARF has to be relocated, which libdwfl does for a layout of its own. */
	Dwfl *session;
	Elf *relocated;

	struct unit *units;
	size_t unit_count;
	struct spans spans;
};

/* Adds the addresses of one of the unit's entries, but for those of discarded code. */
void units_add_spans(const struct dwarf *d, struct unit *unit, struct spans *spans, Dwarf_Die *die,
		     struct span like);
void units_sort_spans(struct spans *spans);

/* The last that holds the address, among those that start from "floor" on; or NULL. */
struct span *units_find_span(const struct spans *spans, uint64_t address, uint64_t floor);

/* NULL if there is none, or no DWARF.  Turns the image's address into the one that DWARF has. */
struct unit *units_find(struct dwarf *d, uint64_t *address);

/* Its table of lines, which is read when it is first needed. */
const struct line_rows *units_rows(const struct dwarf *d, struct unit *unit);

/* A file's path as the unit gives it, made whole and interned.  Passes NULL through. */
const char *units_whole_path(struct unit *unit, const char *raw);

#endif
