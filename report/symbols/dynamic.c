/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/dynamic.h"

#include <dwarf.h>

static struct cursor segment(const struct object *object, uint32_t type, uint64_t *address)
{
	for (size_t i = 0; i < object->segment_count; i++) {
		if (object->segments[i].p_type == type) {
			*address = object->segments[i].p_vaddr;
			return object_bytes(object, object->segments[i].p_offset,
					    object->segments[i].p_filesz);
		}
	}
	return cursor_over(NULL, 0);
}

/* 0 if there is no such entry. */
static uint64_t entry(const struct object *object, uint64_t wanted)
{
	uint64_t address;

	for (struct cursor in = segment(object, PT_DYNAMIC, &address); in.left;) {
		uint64_t tag =
			cursor_uint(&in, object_word_size(object), object_is_big_endian(object));
		uint64_t value =
			cursor_uint(&in, object_word_size(object), object_is_big_endian(object));

		if (tag == wanted || tag == DT_NULL)
			return tag == wanted ? value : 0;
	}
	return 0;
}

static uint64_t next32(const struct object *object, struct cursor *in)
{
	return cursor_uint(in, 4, object_is_big_endian(object));
}

/* Nothing says how many symbols there are, but the hash table's last chain ends at the last. */
static uint64_t count_symbols(const struct object *object)
{
	bool plain = entry(object, DT_HASH);
	struct cursor in = object_bytes_at(object, entry(object, plain ? DT_HASH : DT_GNU_HASH));
	uint64_t buckets = next32(object, &in), first = next32(object, &in), last = 0;

	if (plain)
		return first;
	cursor_take(&in, 4 + next32(object, &in) * object_word_size(object));
	for (; buckets && in.left; buckets--) {
		uint64_t head = next32(object, &in);

		last = MAX(last, head);
	}
	if (last < first)
		return first;
	cursor_take(&in, (last - first) * 4);
	while (in.left && !(next32(object, &in) & 1))
		last++;
	return last + 1;
}

bool dynamic_symbols(const struct object *object, Elf_Data **symbols, struct cursor *strings)
{
	struct cursor table = object_bytes_at(object, entry(object, DT_SYMTAB));
	size_t each = gelf_fsize(object->elf, ELF_T_SYM, 1, EV_CURRENT);

	if (!entry(object, DT_SYMTAB) || !table.left || !each ||
	    (!entry(object, DT_HASH) && !entry(object, DT_GNU_HASH)))
		return false;
	*strings = object_bytes_at(object, entry(object, DT_STRTAB));
	*symbols = elf_getdata_rawchunk(
		object->elf, table.at - object_bytes(object, 0, 1).at,
		(size_t)MIN(count_symbols(object), table.left / each) * each, ELF_T_SYM);
	return *symbols;
}

/* Every linker writes the index of .eh_frame in this one way: sorted pairs of 32-bit distances. */
uint64_t dynamic_next_function(const struct object *object, uint64_t address)
{
	uint64_t base = 0, next = UINT64_MAX;
	struct cursor in = segment(object, PT_GNU_EH_FRAME, &base);
	const uint8_t *head = cursor_take(&in, 8);
	size_t low = 0, high = (size_t)next32(object, &in);

	if (!head || head[0] != 1 || (head[1] & 7) != DW_EH_PE_udata4 ||
	    head[2] != DW_EH_PE_udata4 || head[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
	    high > in.left / 8)
		return next;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		uint64_t start = base + (uint64_t)(int32_t)load_uint(in.at + 8 * middle, 4,
								     object_is_big_endian(object));

		if (start > address) {
			next = start;
			high = middle;
		} else {
			low = middle + 1;
		}
	}
	return next;
}
