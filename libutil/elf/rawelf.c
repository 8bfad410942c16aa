/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/elf/rawelf.h"

#include <elf.h>

#include "libutil/os/file.h"

int rawelf_read(const struct rawelf *elf, void *out, size_t size, uint64_t offset)
{
	int result;

	if (elf->fd >= 0) {
		result = file_read_at(elf->fd, out, size, elf->start + offset);
		return result == -ENODATA || result == -EINVAL ? -ENOEXEC : result;
	}
	if (offset > elf->size || size > elf->size - offset)
		return -ENOEXEC;
	memcpy(out, elf->data + offset, size);
	return 0;
}

#define SECTION_COMPRESSED 0x800 /* SHF_COMPRESSED, which older headers lack */

#define FIELD_OF(elf, raw, type, field)                                                            \
	load_uint((raw) + offsetof(type, field), sizeof(((type *)0)->field), (elf)->big_endian)
#define FIELD(elf, raw, type, field)                                                               \
	((elf)->wide ? FIELD_OF(elf, raw, Elf64_##type, field)                                     \
		     : FIELD_OF(elf, raw, Elf32_##type, field))

int rawelf_read_header(struct rawelf *elf)
{
	uint8_t raw[sizeof(Elf64_Ehdr)];
	int result = rawelf_read(elf, raw, sizeof(raw), 0);

	if (result < 0)
		return result;
	if (memcmp(raw, ELFMAG, SELFMAG) != 0)
		return -ENOEXEC;
	elf->wide = raw[EI_CLASS] == ELFCLASS64;
	elf->big_endian = raw[EI_DATA] == ELFDATA2MSB;
	elf->relocatable = FIELD(elf, raw, Ehdr, e_type) == ET_REL;
	elf->machine = (unsigned)FIELD(elf, raw, Ehdr, e_machine);
	elf->entry = FIELD(elf, raw, Ehdr, e_entry);
	elf->headers_end = elf->wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
	elf->section_table = FIELD(elf, raw, Ehdr, e_shoff);
	elf->section_count = (unsigned)FIELD(elf, raw, Ehdr, e_shnum);
	elf->section_names = (unsigned)FIELD(elf, raw, Ehdr, e_shstrndx);
	if (elf->relocatable) {
		elf->table = elf->section_table;
		elf->count = elf->section_count;
		elf->stride = elf->wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
		return 0;
	}
	elf->table = FIELD(elf, raw, Ehdr, e_phoff);
	elf->count = (unsigned)FIELD(elf, raw, Ehdr, e_phnum);
	elf->stride = elf->wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
	if (elf->table == elf->headers_end)
		elf->headers_end += (uint64_t)elf->count * elf->stride;
	return elf->count > RAWELF_MAX_SEGMENTS ? -ENOEXEC : 0;
}

static void take_section(const struct rawelf *elf, const uint8_t *raw, struct rawelf_part *part)
{
	uint64_t type = FIELD(elf, raw, Shdr, sh_type);

	if (type == SHT_NOTE)
		part->kind = RAWELF_NOTES;
	else if (type == SHT_SYMTAB)
		part->kind = RAWELF_SYMTAB;
	else if (type == SHT_PROGBITS && (FIELD(elf, raw, Shdr, sh_flags) & SHF_EXECINSTR))
		part->kind = RAWELF_CODE;
	part->offset = FIELD(elf, raw, Shdr, sh_offset);
	part->size = type == SHT_NOBITS ? 0 : FIELD(elf, raw, Shdr, sh_size);
	part->address = FIELD(elf, raw, Shdr, sh_addr);
	part->name = (uint32_t)FIELD(elf, raw, Shdr, sh_name);
	part->link = (uint32_t)FIELD(elf, raw, Shdr, sh_link);
	part->compressed = FIELD(elf, raw, Shdr, sh_flags) & SECTION_COMPRESSED;
}

static void take_segment(const struct rawelf *elf, const uint8_t *raw, struct rawelf_part *part)
{
	uint64_t type = FIELD(elf, raw, Phdr, p_type);

	if (type == PT_NOTE)
		part->kind = RAWELF_NOTES;
	else if (type == PT_LOAD)
		part->kind = FIELD(elf, raw, Phdr, p_flags) & PF_X ? RAWELF_CODE : RAWELF_DATA;
	else if (type == PT_DYNAMIC)
		part->kind = RAWELF_DYNAMIC;
	else if (type == PT_GNU_EH_FRAME)
		part->kind = RAWELF_FRAME_INDEX;
	else if (type == PT_ARM_EXIDX && elf->machine == EM_ARM)
		part->kind = RAWELF_ARM_INDEX;
	part->offset = FIELD(elf, raw, Phdr, p_offset);
	part->size = FIELD(elf, raw, Phdr, p_filesz);
	part->address = FIELD(elf, raw, Phdr, p_vaddr);
}

int rawelf_read_part(const struct rawelf *elf, unsigned index, struct rawelf_part *part)
{
	uint8_t raw[sizeof(Elf64_Shdr)];
	int result = rawelf_read(elf, raw, elf->stride, elf->table + (uint64_t)index * elf->stride);

	*part = (struct rawelf_part){ .kind = RAWELF_OTHER };
	if (result == 0)
		(elf->relocatable ? take_section : take_segment)(elf, raw, part);
	return result;
}

int rawelf_read_section(const struct rawelf *elf, unsigned index, struct rawelf_part *part)
{
	struct rawelf by_sections = *elf;

	by_sections.relocatable = true;
	by_sections.table = elf->section_table;
	by_sections.stride = elf->wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
	return rawelf_read_part(&by_sections, index, part);
}

void rawelf_for_each_section(const struct rawelf *elf, rawelf_visitor *each, void *context)
{
	struct rawelf_part section, names;

	if (elf->section_count > RAWELF_MAX_SECTIONS ||
	    rawelf_read_section(elf, elf->section_names, &names) < 0)
		return;
	for (unsigned i = 1; i < elf->section_count && rawelf_read_section(elf, i, &section) == 0;
	     i++) {
		char name[32] = "";

		if (section.size && section.name < names.size &&
		    rawelf_read(elf, name, (size_t)MIN(names.size - section.name, sizeof(name) - 1),
				names.offset + section.name) == 0)
			each(context, name, &section);
	}
}

uint32_t rawelf_take_word(const struct rawelf *elf, struct cursor *in)
{
	return (uint32_t)cursor_uint(in, 4, elf->big_endian);
}

bool rawelf_take_symbol(const struct rawelf *elf, struct cursor *table,
			struct rawelf_symbol *symbol)
{
	const uint8_t *raw = cursor_take(table, elf->wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));

	if (raw)
		*symbol = (struct rawelf_symbol){ .value = FIELD(elf, raw, Sym, st_value),
						  .size = FIELD(elf, raw, Sym, st_size),
						  .name = (uint32_t)FIELD(elf, raw, Sym, st_name),
						  .info = (unsigned)FIELD(elf, raw, Sym, st_info),
						  .section = (unsigned)FIELD(elf, raw, Sym,
									     st_shndx) };
	return raw;
}
