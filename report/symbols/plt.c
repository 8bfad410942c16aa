/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/plt.h"

#include <bfd.h>

#include "report/base/memory.h"
#include "report/symbols/elfsyms.h"

#define LONGEST_STUB 32

static void add_stub(struct symtab *table, const char *name, uint64_t start, uint64_t size)
{
	symtab_add(table,
		   (struct symbol){
			   .name = name, .start = start, .end = start + size, .sized = true });
}

static int compare_relocations(const void *a, const void *b)
{
	return COMPARE(((const GElf_Rela *)a)->r_offset, ((const GElf_Rela *)b)->r_offset);
}

/* Those that fill a slot with a function's address, by slot. */
static GElf_Rela *read_slots(const struct object *object, size_t *count)
{
	GElf_Rela *slots = NULL, rela;
	GElf_Shdr header;

	*count = 0;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section));) {
		Elf_Data *data = gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
						 (header.sh_flags & SHF_ALLOC)
					 ? elf_getdata(section, NULL)
					 : NULL;

		for (int i = 0; data && gelf_getrela(data, i, &rela); i++) {
			uint64_t type = GELF_R_TYPE(rela.r_info);

			if (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ||
			    type == R_X86_64_IRELATIVE)
				*APPEND(slots, *count) = rela;
		}
	}
	array_sort(slots, *count, sizeof(*slots), compare_relocations);
	return slots;
}

static const char *target_of(const struct object *object, const GElf_Rela *slot,
			     const struct symtab *known)
{
	const struct symbol *resolver = symtab_find(known, (uint64_t)slot->r_addend);

	if (GELF_R_TYPE(slot->r_info) != R_X86_64_IRELATIVE)
		return elfsyms_dynamic_name(object, GELF_R_SYM(slot->r_info));
	return resolver && resolver->start == (uint64_t)slot->r_addend ? resolver->name : NULL;
}

/*
 * Each linker lays its stubs out differently, and libbfd knows only some.  But on x86-64 every stub
 * has a "jmp *slot(%rip)", and the slot's relocation names the function.
 */
static void add_x86_64(struct symtab *table, const struct object *object,
		       const struct symtab *known)
{
	GElf_Rela *slots = NULL, key;
	GElf_Shdr header;
	size_t count = 0;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section));) {
		const char *name = object_section_name(object, section, &header);
		struct cursor code = object_bytes(object, header.sh_offset, header.sh_size);
		size_t size;

		if (!(header.sh_flags & SHF_EXECINSTR) ||
		    !(text_starts_with(name, ".plt") || strcmp(name, ".iplt") == 0) ||
		    code.left < 8)
			continue;
		slots = slots ? slots : read_slots(object, &count);
		/* A stub of nothing but the jump is padded with a 2-byte nop. */
		size = memcmp(code.at, "\xff\x25", 2) == 0 && code.at[6] != 0x68 &&
				       (code.at[6] == 0x66 || code.at[7] == 0x90)
			       ? 8
			       : 16;
		for (size_t at = 0; count && at + 6 <= code.left; at++) {
			const GElf_Rela *slot;
			const char *target;

			key.r_offset = header.sh_addr + at + 6 +
				       (uint64_t)(int32_t)load_le32(code.at + at + 2);
			slot = memcmp(code.at + at, "\xff\x25", 2) == 0
				       ? bsearch(&key, slots, count, sizeof(key),
						 compare_relocations)
				       : NULL;
			if (slot && (target = target_of(object, slot, known)))
				add_stub(table, memory_intern_printf("%s@plt", target),
					 header.sh_addr + at / size * size, size);
		}
	}
	free(slots);
}

static int compare_stubs(const void *a, const void *b)
{
	const asymbol *one = a, *other = b;

	return COMPARE(bfd_asymbol_value(one), bfd_asymbol_value(other));
}

/* libbfd gives no sizes.  A stub ends at the next, and the last is as long as the one before it. */
static void add_synthetic(struct symtab *table, asymbol *stubs, size_t count)
{
	uint64_t size = LONGEST_STUB;

	array_sort(stubs, count, sizeof(*stubs), compare_stubs);
	for (size_t i = 0; i < count; i++) {
		uint64_t start = bfd_asymbol_value(&stubs[i]),
			 room = stubs[i].section->size - stubs[i].value;
		const char *name = stubs[i].name;

		if (i + 1 < count && bfd_asymbol_value(&stubs[i + 1]) - start <= LONGEST_STUB)
			size = bfd_asymbol_value(&stubs[i + 1]) - start;
		if (text_ends_with(name, "@plt") && *name != '*')
			add_stub(table,
				 memory_intern_printf("%.*s@plt", (int)strcspn(name, "+@"), name),
				 start, MIN(size, room));
	}
}

static void keep_quiet(UNUSED const char *format, UNUSED va_list args)
{
}

static void add_by_libbfd(struct symtab *table, const struct object *object)
{
	asymbol **dynamic = NULL, *stubs = NULL;
	long size, count = 0;
	bfd_byte *code = NULL;
	asection *plt;
	bfd *file;

	bfd_init();
	bfd_set_error_handler(keep_quiet);
	file = bfd_openr(object->path, NULL);
	if (!file)
		return;
	if (bfd_check_format(file, bfd_object) &&
	    (size = bfd_get_dynamic_symtab_upper_bound(file)) > 0) {
		dynamic = memory_zeroed((size_t)size, 1);
		count = bfd_canonicalize_dynamic_symtab(file, dynamic);
	}
	plt = count > 0 ? bfd_get_section_by_name(file, ".plt") : NULL;
	if (plt && bfd_malloc_and_get_section(file, plt, &code)) {
		/* Left to read the section itself, libbfd 2.40 for ARM never frees it. */
		plt->contents = code;
		count = bfd_get_synthetic_symtab(file, 0, NULL, count, dynamic, &stubs);
		plt->contents = NULL;
		if (count > 0)
			add_synthetic(table, stubs, (size_t)count);
	}
	free(code);
	free(stubs);
	free(dynamic);
	bfd_close(file);
}

void plt_add(struct symtab *table, const struct object *object, const struct symtab *known)
{
	GElf_Shdr header;

	if (object->header.e_machine == EM_X86_64)
		add_x86_64(table, object, known);
	else if (object_section_named(object, ".plt", &header))
		add_by_libbfd(table, object);
}

bool plt_may_hold(const struct object *object, uint64_t address)
{
	GElf_Shdr text;

	/* PowerPC has stubs even in .text. */
	return object->header.e_machine != EM_X86_64 ||
	       !object_section_named(object, ".text", &text) ||
	       address - text.sh_addr >= text.sh_size;
}
