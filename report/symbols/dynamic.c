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
