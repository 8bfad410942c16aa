/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An ELF file of any architecture, opened with libelf. */
#ifndef TALLY_REPORT_SYMBOLS_OBJECT_H
#define TALLY_REPORT_SYMBOLS_OBJECT_H

#include <gelf.h>

#include "libutil/elf/elfid.h"

#define OBJECT_NOWHERE UINT64_MAX

struct object {
	const char *path; /* interned */
	Elf *elf;
	GElf_Ehdr header;
	struct elfid id;
	struct stat st;
	struct buf memory; /* what elf reads from, if the file was compressed */

	void **unpacked; /* the sections that object_unpack_dwarf() has replaced */
	size_t unpacked_count;

	GElf_Phdr *segments;
	size_t segment_count;

	uint64_t *places; /* for a module, the address of each section, or OBJECT_NOWHERE */
	size_t place_count;
};

/* NULL, with -errno in *error, unless it is ELF, plain or compressed.  Holds no descriptor. */
struct object *object_open(const char *path, int *error);

/* From compressed data; path is for messages. */
struct object *object_unpack(struct cursor packed, const char *path);

/* Decompresses the sections that libdw 0.188 cannot: those in zstd. */
void object_unpack_dwarf(struct object *object);

/* Has libelf, and so libdw, see these bytes as the section's.  It borrows them. */
void object_replace_contents(Elf_Scn *section, struct cursor contents);

/* A ".debug_" section, inflated; empty if there is none. */
struct cursor object_dwarf_section(Elf *elf, const char *name);

void object_close(struct object *object); /* takes NULL */

/* The first section of a type or by a name, or NULL.  Sets *header. */
Elf_Scn *object_section_of_type(const struct object *object, uint32_t type, GElf_Shdr *header);
Elf_Scn *object_section_named(const struct object *object, const char *name, GElf_Shdr *header);

/* Never NULL.  Sets *header, to zeros if it cannot be read. */
const char *object_section_name(const struct object *object, Elf_Scn *section, GElf_Shdr *header);

/* Bytes as they are in the file; none where it does not have them. */
struct cursor object_bytes(const struct object *object, uint64_t offset, uint64_t size);
struct cursor object_section_contents(const struct object *object, const char *name);

/* Those from an address to the end of its segment or section. */
struct cursor object_bytes_at(const struct object *object, uint64_t address);

/* Says where a section of a module was loaded.  The others were nowhere. */
void object_place(struct object *object, Elf_Scn *section, uint64_t address);

/* Where a section is linked or placed. */
uint64_t object_section_address(const struct object *object, size_t index, const GElf_Shdr *header);

/* The address that a byte of the file is linked at.  False if it is not loaded. */
bool object_address_of(const struct object *object, uint64_t offset, uint64_t *address);

bool object_has_code(const struct object *object);
bool object_has_dwarf(const struct object *object);
bool object_contains(const struct object *object, const char *text);

static inline bool object_is_big_endian(const struct object *object)
{
	return object->header.e_ident[EI_DATA] == ELFDATA2MSB;
}

static inline size_t object_word_size(const struct object *object)
{
	return object->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
}

#endif
