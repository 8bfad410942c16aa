/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/dynamic.h"

#include <dwarf.h>

#include "libutil/elf/symtables.h"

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

static uint64_t next32(const struct object *object, struct cursor *in)
{
	return cursor_uint(in, 4, object_is_big_endian(object));
}

bool dynamic_symbols(const struct object *object, Elf_Data **symbols, struct cursor *strings)
{
	struct cursor all = object_bytes(object, 0, UINT64_MAX);
	struct rawelf elf = { .fd = -1, .data = all.at, .size = all.left };
	struct symtable table;

	if (rawelf_read_header(&elf) < 0 || !symtables_dynamic(&elf, &table))
		return false;
	*strings = table.strings;
	*symbols = elf_getdata_rawchunk(object->elf, table.symbols.at - all.at, table.symbols.left,
					ELF_T_SYM);
	return *symbols;
}

/* Every linker writes the index of .eh_frame in this one way: sorted pairs of 32-bit distances. */
struct frame_index {
	const struct object *object;
	const uint8_t *pairs;
	size_t count;
	uint64_t base;
};

static struct frame_index frame_index(const struct object *object)
{
	struct frame_index index = { .object = object };
	struct cursor in = segment(object, PT_GNU_EH_FRAME, &index.base);
	const uint8_t *head = cursor_take(&in, 8);
	size_t count = (size_t)next32(object, &in);

	index.pairs = in.at;
	if (head && head[0] == 1 && (head[1] & 7) == DW_EH_PE_udata4 &&
	    head[2] == DW_EH_PE_udata4 && head[3] == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
	    count <= in.left / 8)
		index.count = count;
	return index;
}

/* Half 0 is of the function, and 1 of its entry. */
static uint64_t address_in(const struct frame_index *index, size_t pair, size_t half)
{
	return index->base + (uint64_t)(int32_t)load_uint(index->pairs + 8 * pair + 4 * half, 4,
							  object_is_big_endian(index->object));
}

uint64_t dynamic_next_function(const struct object *object, uint64_t address)
{
	struct frame_index index = frame_index(object);
	size_t low = 0, high = index.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (address_in(&index, middle, 0) > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low < index.count ? address_in(&index, low, 0) : UINT64_MAX;
}

bool dynamic_function(const struct object *object, size_t n, uint64_t *start, uint64_t *end)
{
	struct frame_index index = frame_index(object);
	struct cursor in;
	uint64_t field;

	if (n >= index.count)
		return false;
	*start = *end = address_in(&index, n, 0);
	/*
	 * After a length and a link come the distance to the code and its size, mostly in 32 bits.
	 */
	field = address_in(&index, n, 1) + 8;
	in = object_bytes_at(object, field);
	if (field + (uint64_t)(int32_t)next32(object, &in) == *start)
		*end += next32(object, &in);
	return true;
}
