/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/package.h"

#include <dwarf.h>

#include "report/base/memory.h"

enum section {
	NO_SECTION,
	NAMES,
	INFO,
	ABBREV,
	STR_OFFSETS,
	RNGLISTS,
	STR,
	ADDR,
	RANGES,
	SECTIONS
};

static const struct {
	const char *name;
	unsigned column; /* by which the package's index knows it, or 0 */
} sections[SECTIONS] = {
	[NO_SECTION] = { "", 0 },
	[NAMES] = { ".shstrtab", 0 },
	[INFO] = { ".debug_info", 1 },
	[ABBREV] = { ".debug_abbrev", 3 },
	[STR_OFFSETS] = { ".debug_str_offsets", 6 },
	[RNGLISTS] = { ".debug_rnglists", 8 },
	[STR] = { ".debug_str", 0 },
	[ADDR] = { ".debug_addr", 0 },
	[RANGES] = { ".debug_ranges", 0 },
};

struct package_unit {
	struct elf_file {
		Elf64_Ehdr header;
		Elf64_Shdr sections[SECTIONS];
		char names[SECTIONS][24];
	} file;
	Elf *elf;
	Dwarf *dwarf;
};

static struct cursor packaged(const struct object *package, enum section section)
{
	return object_dwarf_section(package->elf,
				    memory_intern_printf("%s.dwo", sections[section].name));
}

/* Of a table of 32-bit words; 0 beyond its end. */
static uint32_t word_in(const struct object *package, struct cursor table, uint64_t index)
{
	cursor_take(&table, 4 * index);
	return (uint32_t)cursor_uint(&table, 4, object_is_big_endian(package));
}

/* The index has a hash table of ids, their rows, the columns' kinds, and then offsets and sizes. */
static void take_parts(const struct object *package, uint64_t id, struct cursor parts[SECTIONS])
{
	struct cursor index = object_dwarf_section(package->elf, ".debug_cu_index"), ids = index;
	uint64_t columns = MIN(word_in(package, index, 1), 64), units = word_in(package, index, 2);
	uint64_t slots = word_in(package, index, 3), kinds = 4 + 3 * slots, row = 0;

	cursor_take(&ids, 16);
	for (uint64_t slot = 0; slot < slots && !row && !ids.bad; slot++)
		if (cursor_uint(&ids, 8, object_is_big_endian(package)) == id)
			row = word_in(package, index, 4 + 2 * slots + slot);
	for (uint64_t column = 0; row && column < columns; column++) {
		uint64_t cell = kinds + row * columns + column;
		uint32_t size = word_in(package, index, cell + units * columns);

		for (enum section s = INFO; s <= RNGLISTS; s++) {
			if (sections[s].column != word_in(package, index, kinds + column))
				continue;
			parts[s] = packaged(package, s);
			cursor_take(&parts[s], word_in(package, index, cell));
			parts[s].left = MIN(parts[s].left, size);
		}
	}
	parts[STR] = packaged(package, STR);
}

/* The skeleton's part of a section of its own file. */
static struct cursor skeleton_part(Dwarf_Die *skeleton, enum section section, unsigned base_name)
{
	struct cursor part = object_dwarf_section(dwarf_getelf(dwarf_cu_getdwarf(skeleton->cu)),
						  sections[section].name);
	Dwarf_Attribute attribute;
	Dwarf_Word base = 0;

	dwarf_formudata(dwarf_attr(skeleton, base_name, &attribute), &base);
	cursor_take(&part, base);
	return part;
}

static void to_file_order(void *headers, size_t size, Elf_Type type, unsigned order)
{
	Elf_Data data = {
		.d_buf = headers, .d_type = type, .d_size = size, .d_version = EV_CURRENT
	};

	elf64_xlatetof(&data, &data, order);
}

/* Each section has the table of names for its contents, until it is given its own. */
static void make_file(struct elf_file *file, const struct object *like,
		      const struct cursor parts[SECTIONS])
{
	file->header = (Elf64_Ehdr){ .e_type = ET_EXEC,
				     .e_machine = like->header.e_machine,
				     .e_version = EV_CURRENT,
				     .e_shoff = offsetof(struct elf_file, sections),
				     .e_ehsize = sizeof(file->header),
				     .e_shentsize = sizeof(*file->sections),
				     .e_shnum = SECTIONS,
				     .e_shstrndx = NAMES };
	memcpy(file->header.e_ident, like->header.e_ident, EI_NIDENT);
	file->header.e_ident[EI_CLASS] = ELFCLASS64;
	for (enum section s = NAMES; s < SECTIONS; s++) {
		if (s == NAMES || parts[s].left)
			snprintf(file->names[s], sizeof(*file->names), "%s", sections[s].name);
		file->sections[s] = (Elf64_Shdr){ .sh_name = s * (uint32_t)sizeof(*file->names),
						  .sh_type = s == NAMES ? SHT_STRTAB : SHT_PROGBITS,
						  .sh_offset = offsetof(struct elf_file, names),
						  .sh_size = sizeof(file->names) };
	}
	to_file_order(file->sections, sizeof(file->sections), ELF_T_SHDR,
		      like->header.e_ident[EI_DATA]);
	to_file_order(&file->header, sizeof(file->header), ELF_T_EHDR,
		      like->header.e_ident[EI_DATA]);
}

struct package_unit *package_open_unit(const struct object *package, Dwarf_Die *skeleton,
				       Dwarf_Die *body)
{
	struct cursor parts[SECTIONS] = { { 0 } };
	struct package_unit *unit;
	Dwarf_Half version = 0;
	Dwarf_CU *cu;
	uint64_t id = 0;

	dwarf_cu_info(skeleton->cu, &version, NULL, NULL, NULL, &id, NULL, NULL);
	take_parts(package, id, parts);
	if (!parts[INFO].left)
		return NULL;
	parts[ADDR] =
		skeleton_part(skeleton, ADDR, version < 5 ? DW_AT_GNU_addr_base : DW_AT_addr_base);
	parts[RANGES] = skeleton_part(skeleton, RANGES, DW_AT_GNU_ranges_base);
	unit = memory_zeroed(1, sizeof(*unit));
	make_file(&unit->file, package, parts);
	unit->elf = memory_check(elf_memory((char *)&unit->file, sizeof(unit->file)));
	for (enum section s = INFO; s < SECTIONS; s++)
		object_replace_contents(elf_getscn(unit->elf, s), parts[s]);
	unit->dwarf = dwarf_begin_elf(unit->elf, DWARF_C_READ, NULL);
	if (dwarf_get_units(unit->dwarf, NULL, &cu, NULL, NULL, body, NULL) == 0)
		return unit;
	package_close_unit(unit);
	return NULL;
}

void package_close_unit(struct package_unit *unit)
{
	if (!unit)
		return;
	dwarf_end(unit->dwarf);
	elf_end(unit->elf);
	free(unit);
}
