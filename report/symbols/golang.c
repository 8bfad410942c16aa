/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/golang.h"

#include "report/base/memory.h"

bool golang_open(struct golang *go, const struct object *object)
{
	struct cursor all = object_bytes(object, 0, UINT64_MAX);

	*go = (struct golang){ .elf = { .fd = -1, .data = all.at, .size = all.left } };
	if (rawelf_read_header(&go->elf) == 0)
		rawelf_for_each_section(&go->elf, gopclntab_note_section, &go->table);
	return gopclntab_open(&go->table, &go->elf);
}

void golang_add_symbols(const struct golang *go, struct symtab *symbols)
{
	struct go_function f;
	char name[1024];

	for (uint32_t i = 0; gopclntab_function(&go->table, &go->elf, i, &f); i++) {
		gopclntab_name(&go->table, &go->elf, &f, name, sizeof(name));
		symtab_add(symbols, (struct symbol){ .name = memory_intern(name),
						     .start = f.start,
						     .end = f.end,
						     .sized = true });
	}
}

struct source_line golang_location(const struct golang *go, uint64_t address)
{
	struct go_function f;
	char file[PATH_MAX];
	int32_t line;

	if (!gopclntab_find(&go->table, &go->elf, address, &f))
		return (struct source_line){ 0 };
	line = gopclntab_value(&go->table, &go->elf, &f, f.lines, address);
	gopclntab_file(&go->table, &go->elf, &f, address, file, sizeof(file));
	return *file && line > 0 ? (struct source_line){ memory_intern(file), (unsigned)line }
				 : (struct source_line){ 0 };
}
