/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The source line of an address. */
#include <dwarf.h>

#include "report/symbols/units.h"

static struct cursor line_program(const struct dwarf *d, struct unit *unit)
{
	struct cursor program = object_dwarf_section(dwarf_getelf(d->dwarf), ".debug_line");
	Dwarf_Attribute attribute;
	Dwarf_Word offset = 0;

	if (dwarf_formudata(dwarf_attr(&unit->die, DW_AT_stmt_list, &attribute), &offset) != 0)
		return cursor_over(NULL, 0);
	cursor_take(&program, offset);
	return program;
}

const struct line_rows *units_rows(const struct dwarf *d, struct unit *unit)
{
	if (!unit->has_rows)
		unit->rows = lineprog_run(line_program(d, unit), object_is_big_endian(d->code),
					  d->lowest);
	unit->has_rows = true;
	return &unit->rows;
}

/* Of several rows for one address, the last is what runs there, and the first is the function. */
static struct source_line look_up(struct dwarf *d, uint64_t address, bool first)
{
	struct unit *unit = units_find(d, &address);
	const struct line_row *row;
	Dwarf_Files *files;

	if (!unit)
		return d ? golang_location(&d->go, address) : (struct source_line){ 0 };
	row = lineprog_find(units_rows(d, unit), address, first);
	if (!row || dwarf_getsrcfiles(&unit->die, &files, NULL) != 0)
		return (struct source_line){ 0 };
	return (struct source_line){
		units_whole_path(unit, dwarf_filesrc(files, row->file, NULL, NULL)), row->line
	};
}

struct source_line dwarf_location(struct dwarf *d, uint64_t address)
{
	return look_up(d, address, false);
}

struct source_line dwarf_entry_location(struct dwarf *d, uint64_t address)
{
	return look_up(d, address, true);
}
