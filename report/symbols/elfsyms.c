/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/elfsyms.h"

#include "libutil/elf/symlist.h"
#include "report/base/memory.h"
#include "report/symbols/demangle.h"
#include "report/symbols/dynamic.h"

/* A table of symbols and its strings. */
struct source {
	const struct object *object;
	Elf_Data *symbols, *indexes;
	struct cursor strings;
	bool has_sections;
};

struct entry {
	GElf_Sym sym;
	const char *name;
	size_t section; /* 0 if it is in none */
};

/* Any offset in the result starts a string, so a name need not be read until it is wanted. */
static struct cursor whole_strings(struct cursor strings)
{
	while (strings.left && strings.at[strings.left - 1])
		strings.left--;
	return strings;
}

static bool find_source(struct source *source, const struct object *object, uint32_t type)
{
	GElf_Shdr header;
	Elf_Scn *section = object_section_of_type(object, type, &header);

	*source = (struct source){ .object = object, .has_sections = section };
	if (!section)
		return type == SHT_DYNSYM && object_has_code(object) &&
		       dynamic_symbols(object, &source->symbols, &source->strings);
	errno = 0;
	source->symbols = elf_getdata(section, NULL);
	memory_need(source->symbols || errno != ENOMEM);
	if (gelf_getshdr(elf_getscn(object->elf, header.sh_link), &header))
		source->strings = object_bytes(object, header.sh_offset, header.sh_size);
	if (type == SHT_SYMTAB &&
	    (section = object_section_of_type(object, SHT_SYMTAB_SHNDX, &header)))
		source->indexes = elf_getdata(section, NULL);
	return source->symbols;
}

static bool open_source(struct source *source, const struct object *object, uint32_t type)
{
	bool found = find_source(source, object, type);

	source->strings = whole_strings(source->strings);
	return found;
}

/* False after the last. */
static bool read_entry(const struct source *source, int index, struct entry *entry)
{
	const GElf_Sym *sym = &entry->sym;
	Elf32_Word wide = 0;

	if (!gelf_getsymshndx(source->symbols, source->indexes, index, &entry->sym, &wide))
		return false;
	entry->section = sym->st_shndx == SHN_XINDEX	 ? wide
			 : sym->st_shndx < SHN_LORESERVE ? sym->st_shndx
							 : 0;
	entry->name = sym->st_name < source->strings.left
			      ? (const char *)source->strings.at + sym->st_name
			      : "";
	return true;
}

bool elfsyms_has_symtab(const struct object *object)
{
	struct source source;

	return open_source(&source, object, SHT_SYMTAB);
}

/* Without the version that a full table may append, as in "read@@GLIBC_2.2.5". */
static const char *plain_name(const char *name)
{
	const char *at = strchr(name, '@');

	return at && at != name ? memory_intern_taken(strndup(name, (size_t)(at - name))) : name;
}

static uint64_t code_address(const struct object *object, const GElf_Sym *symbol)
{
	return naming_code_address(object->header.e_machine, symbol->st_value);
}

uint64_t elfsyms_bias(const struct object *code, const struct object *names)
{
	GElf_Shdr ours, theirs;

	if (code == names || !object_section_named(code, ".text", &ours) ||
	    !object_section_named(names, ".text", &theirs))
		return 0;
	return ours.sh_addr - theirs.sh_addr;
}

/*
 * In the first ABI of 64-bit PowerPC a function's symbol is of a descriptor, which starts with its
 * address.
 */
static bool follow_descriptor(const struct object *code, const struct entry *entry,
			      struct symbol *symbol)
{
	struct cursor descriptor = object_bytes_at(code, symbol->start);

	if (code->header.e_machine != EM_PPC64 || code->header.e_type == ET_REL ||
	    GELF_ST_TYPE(entry->sym.st_info) != STT_FUNC)
		return false;
	symbol->start = cursor_uint(&descriptor, 8, object_is_big_endian(code));
	return symbol->start;
}

/* Sets the start, and the end of its section as its end.  False if it is not in code. */
static bool place(const struct source *source, const struct object *code, const struct entry *entry,
		  uint64_t bias, struct symbol *symbol)
{
	GElf_Shdr section;
	uint64_t base;

	symbol->start = code_address(code, &entry->sym) + bias;
	symbol->end = UINT64_MAX;
	if (!entry->section || !source->has_sections)
		return entry->section && GELF_ST_TYPE(entry->sym.st_info) != STT_NOTYPE;
	if (!gelf_getshdr(elf_getscn(source->object->elf, entry->section), &section))
		return false;
	if (!(section.sh_flags & SHF_EXECINSTR))
		return follow_descriptor(code, entry, symbol);
	base = object_section_address(code, entry->section, &section);
	symbol->start += code->header.e_type == ET_REL ? base : 0;
	symbol->end = base + section.sh_size + bias;
	return base != OBJECT_NOWHERE;
}

static bool is_function(const struct entry *entry)
{
	return entry->sym.st_name &&
	       naming_is_function(entry->sym.st_info, entry->sym.st_size, entry->name);
}

/* Whether the code has unwind information, which shows where stripped functions start. */
static bool shows_function_starts(const struct source *source, const struct object *code)
{
	struct entry entry;

	for (int i = 1; read_entry(source, i, &entry); i++) {
		uint64_t start = code_address(code, &entry.sym);

		if (is_function(&entry) && entry.section && entry.sym.st_size)
			return dynamic_next_function(code, start - 1) == start;
	}
	return dynamic_next_function(code, 0) != UINT64_MAX;
}

/*
 * Libraries make their aliases weak, versioned or with reserved names.  C++'s inlines are weak too.
 */
static bool may_be_folded(const struct entry *entry)
{
	const char *name = entry->name;

	if (GELF_ST_TYPE(entry->sym.st_info) != STT_FUNC || !entry->sym.st_size ||
	    strchr(name, '@'))
		return false;
	return demangle_applies(name) ||
	       (GELF_ST_BIND(entry->sym.st_info) != STB_WEAK &&
		!(name[0] == '_' && (name[1] == '_' || isupper((unsigned char)name[1]))));
}

static void add_table(struct symtab *table, const struct object *code, const struct object *names,
		      uint32_t type)
{
	uint64_t bias = elfsyms_bias(code, names);
	struct source source;
	struct entry entry;
	bool trust_unsized;

	if (!open_source(&source, names, type))
		return;
	/* What follows an exported label may be any amount of stripped code. */
	trust_unsized = type == SHT_SYMTAB || shows_function_starts(&source, code);
	for (int i = 1; read_entry(&source, i, &entry); i++) {
		struct symbol symbol = { .rank = naming_rank(entry.sym.st_info, entry.name),
					 .sized = entry.sym.st_size };

		if (!is_function(&entry) || !(symbol.sized || trust_unsized) ||
		    !place(&source, code, &entry, bias, &symbol))
			continue;
		symbol.name = type == SHT_SYMTAB ? plain_name(entry.name) : entry.name;
		symbol.may_be_folded = type == SHT_SYMTAB && may_be_folded(&entry);
		symbol.compressed = code_address(code, &entry.sym) != entry.sym.st_value;
		symbol.end = symbol.sized
				     ? symbol.start + entry.sym.st_size
				     : MIN(symbol.end, dynamic_next_function(code, symbol.start));
		if (symbol.end != UINT64_MAX)
			symtab_add(table, symbol);
	}
}

void elfsyms_add(struct symtab *table, const struct object *code, const struct object *names)
{
	add_table(table, code, names, SHT_SYMTAB);
	if (code == names)
		add_table(table, code, names, SHT_DYNSYM);
}

static int compare_exact(const void *left, const void *right)
{
	const struct elfsyms_exact *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : strcmp(a->name, b->name);
}

struct elfsyms_exact *elfsyms_list_exact(const struct object *code, const struct object *names,
					 size_t *count)
{
	uint64_t bias = elfsyms_bias(code, names);
	struct elfsyms_exact *list = NULL;
	struct intmap namesakes = { 0 };
	struct source source;
	struct entry entry;
	bool found = open_source(&source, names, SHT_SYMTAB);

	*count = 0;
	for (int i = 1; found && read_entry(&source, i, &entry); i++)
		if (is_function(&entry) && entry.section)
			*APPEND(list, *count) = (struct elfsyms_exact){
				code_address(code, &entry.sym) + bias, entry.name,
				GELF_ST_BIND(entry.sym.st_info) == STB_LOCAL
			};
	array_sort(list, *count, sizeof(*list), compare_exact);
	for (size_t i = 0; i < *count; i++) {
		if (!list[i].local_number)
			continue;
		memory_need(namesakes.room || intmap_grow(&namesakes));
		list[i].local_number =
			intmap_count(&namesakes, (uintptr_t)memory_intern(list[i].name), 0, 1)
				->number;
	}
	intmap_free(&namesakes);
	return list;
}

void elfsyms_add_mapping(struct symtab *table, const struct object *code,
			 const struct object *names)
{
	uint64_t bias = elfsyms_bias(code, names);
	struct source source;
	struct entry entry;

	if (!open_source(&source, names, SHT_SYMTAB))
		return;
	for (int i = 1; read_entry(&source, i, &entry); i++) {
		struct symbol symbol = { .name = entry.name };

		if (*entry.name == '$' && symlist_is_noise(entry.name) &&
		    place(&source, code, &entry, bias, &symbol))
			symtab_add(table, symbol);
	}
}

bool elfsyms_value(const struct object *object, const char *wanted, uint64_t *value)
{
	struct source source;
	struct entry entry;

	if (!open_source(&source, object, SHT_SYMTAB))
		return false;
	for (int i = 1; read_entry(&source, i, &entry); i++) {
		if (strcmp(entry.name, wanted) == 0) {
			*value = code_address(object, &entry.sym);
			return true;
		}
	}
	return false;
}

const char *elfsyms_dynamic_name(const struct object *object, size_t index)
{
	struct source source;
	struct entry entry;

	return open_source(&source, object, SHT_DYNSYM) &&
			       read_entry(&source, (int)index, &entry) && *entry.name
		       ? entry.name
		       : NULL;
}
