/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The headers of an ELF file of any class and byte order.  Needs no library, and trusts nothing. */
#ifndef TALLY_LIBUTIL_ELF_RAWELF_H
#define TALLY_LIBUTIL_ELF_RAWELF_H

#define RAWELF_MAX_SEGMENTS 256	 /* a file with more is taken for no ELF file */
#define RAWELF_MAX_SECTIONS 4096 /* a file with more has none that can be found by name */

struct rawelf {
	int fd;		/* or -1, with the file in memory */
	uint64_t start; /* of the ELF file within the descriptor's */
	const uint8_t *data;
	size_t size;

	/* Set by rawelf_read_header(). */
	bool wide, big_endian;
	bool relocatable; /* described by sections, where others have segments */
	unsigned machine;
	uint64_t entry;
	uint64_t table;	      /* offset of those headers */
	uint64_t headers_end; /* of the ELF header and any program headers behind it */
	unsigned count, stride;
	uint64_t section_table;
	unsigned section_count, section_names;
};

/* A segment or a section. */
struct rawelf_part {
	enum {
		RAWELF_OTHER,
		RAWELF_NOTES,
		RAWELF_CODE,
		RAWELF_DATA, /* any other segment that is loaded */
		RAWELF_DYNAMIC,
		RAWELF_SYMTAB,
		RAWELF_FRAME_INDEX, /* .eh_frame_hdr */
		RAWELF_ARM_INDEX    /* .ARM.exidx */
	} kind;
	uint64_t offset, size;
	uint64_t address;

	/* Of a section. */
	uint32_t name; /* an offset in the section of names */
	uint32_t link;
	bool compressed;
};

/* These return 0, -ENOEXEC for what is no ELF file or ends too soon, or another -errno. */
int rawelf_read(const struct rawelf *elf, void *out, size_t size, uint64_t offset);
int rawelf_read_header(struct rawelf *elf);
int rawelf_read_part(const struct rawelf *elf, unsigned index, struct rawelf_part *part);

/* Any section, whatever the kind of file.  One that takes no room in it has a size of 0. */
int rawelf_read_section(const struct rawelf *elf, unsigned index, struct rawelf_part *part);

/* Those that take room in the file.  A name of over 31 bytes is cut short. */
typedef void rawelf_visitor(void *context, const char *name, const struct rawelf_part *section);
void rawelf_for_each_section(const struct rawelf *elf, rawelf_visitor *each, void *context);

/* 32 bits, in the file's byte order. */
uint32_t rawelf_take_word(const struct rawelf *elf, struct cursor *in);

struct rawelf_symbol {
	uint64_t value, size;
	uint32_t name; /* an offset in the table's strings */
	unsigned info, section;
};

/* Takes the next from a table.  False at its end. */
bool rawelf_take_symbol(const struct rawelf *elf, struct cursor *table,
			struct rawelf_symbol *symbol);

#endif
