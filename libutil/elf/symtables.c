/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/elf/symtables.h"

#include <elf.h>

static struct cursor bytes(const struct rawelf *elf, uint64_t offset, uint64_t size)
{
	if (offset > elf->size)
		return cursor_over(NULL, 0);
	return cursor_over(elf->data + offset, (size_t)MIN(size, elf->size - offset));
}

/* Any offset in the result starts a string. */
static struct cursor whole_strings(struct cursor strings)
{
	while (strings.left && strings.at[strings.left - 1])
		strings.left--;
	return strings;
}

bool symtables_full(const struct rawelf *elf, struct symtable *table)
{
	struct rawelf_part part, strings;

	for (unsigned i = 0; i < elf->section_count && rawelf_read_section(elf, i, &part) == 0;
	     i++) {
		if (part.kind == RAWELF_SYMTAB &&
		    rawelf_read_section(elf, part.link, &strings) == 0) {
			table->symbols = bytes(elf, part.offset, part.size);
			table->strings = whole_strings(bytes(elf, strings.offset, strings.size));
			return true;
		}
	}
	return false;
}

static unsigned word_size(const struct rawelf *elf)
{
	return elf->wide ? 8 : 4;
}

/* From an address to the end of its segment. */
static struct cursor bytes_at(const struct rawelf *elf, uint64_t address)
{
	struct rawelf_part part;

	for (unsigned i = 0; i < elf->count && rawelf_read_part(elf, i, &part) == 0; i++) {
		uint64_t into = address - part.address;

		if ((part.kind == RAWELF_CODE || part.kind == RAWELF_DATA) && into < part.size)
			return bytes(elf, part.offset + into, part.size - into);
	}
	return cursor_over(NULL, 0);
}

/* What an entry of the dynamic segment points at; nothing if there is no such entry. */
static struct cursor entry(const struct rawelf *elf, uint64_t wanted)
{
	struct rawelf_part part;

	for (unsigned i = 0; i < elf->count && rawelf_read_part(elf, i, &part) == 0; i++) {
		struct cursor in = bytes(elf, part.offset, part.size);

		for (uint64_t tag = wanted;
		     part.kind == RAWELF_DYNAMIC && in.left && tag != DT_NULL;) {
			uint64_t value;

			tag = cursor_uint(&in, word_size(elf), elf->big_endian);
			value = cursor_uint(&in, word_size(elf), elf->big_endian);
			if (tag == wanted)
				return bytes_at(elf, value);
		}
	}
	return cursor_over(NULL, 0);
}

/* Nothing says how many symbols there are, but the hash table's last chain ends at the last. */
static uint64_t count_symbols(const struct rawelf *elf)
{
	bool plain = entry(elf, DT_HASH).left;
	struct cursor in = entry(elf, plain ? DT_HASH : DT_GNU_HASH);
	uint64_t buckets = rawelf_take_word(elf, &in), first = rawelf_take_word(elf, &in), last = 0;

	if (plain || in.bad)
		return first;
	cursor_take(&in, 4 + (uint64_t)rawelf_take_word(elf, &in) * word_size(elf));
	for (; buckets && in.left; buckets--) {
		uint64_t head = rawelf_take_word(elf, &in);

		last = MAX(last, head);
	}
	if (last < first)
		return first;
	cursor_take(&in, (last - first) * 4);
	while (in.left && !(rawelf_take_word(elf, &in) & 1))
		last++;
	return last + 1;
}

bool symtables_dynamic(const struct rawelf *elf, struct symtable *table)
{
	size_t each = elf->wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);

	table->symbols = entry(elf, DT_SYMTAB);
	table->symbols.left = (size_t)MIN(count_symbols(elf), table->symbols.left / each) * each;
	table->strings = whole_strings(entry(elf, DT_STRTAB));
	return table->symbols.left;
}
