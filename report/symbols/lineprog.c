/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/lineprog.h"

#include <dwarf.h>

#include "report/base/memory.h"
#include "report/base/sort.h"

struct machine {
	struct cursor in;
	bool big_endian;
	uint64_t step; /* of the address */
	int line_base;
	unsigned line_range, opcode_base;
	const uint8_t *operand_counts;

	struct line_row row;
	struct line_rows rows;
	size_t sequence_start;
};

static uint64_t next_uint(struct machine *m, size_t size)
{
	return cursor_uint(&m->in, size, m->big_endian);
}

static uint32_t next_signed(struct cursor *in)
{
	size_t before = in->left;
	uint64_t value = cursor_varint(in);
	size_t bits = 7 * (before - in->left);

	return (uint32_t)(bits && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits
								   : value);
}

static bool read_header(struct machine *m)
{
	uint64_t length = next_uint(m, 4), version, rest;
	size_t offset_size = length == UINT32_MAX ? 8 : 4;
	struct cursor code;

	length = offset_size == 8 ? next_uint(m, 8) : length;
	m->in.left = (size_t)MIN(m->in.left, length);
	version = next_uint(m, 2);
	cursor_take(&m->in, version >= 5 ? 2 : 0);
	rest = next_uint(m, offset_size);
	code = m->in;
	cursor_take(&code, rest);
	m->step = next_uint(m, 1);
	cursor_take(&m->in, version >= 4 ? 2 : 1);
	m->line_base = (int)(next_uint(m, 1) ^ 0x80) - 0x80;
	m->line_range = (unsigned)next_uint(m, 1);
	m->opcode_base = (unsigned)next_uint(m, 1);
	m->operand_counts = m->opcode_base ? cursor_take(&m->in, m->opcode_base - 1) : NULL;
	m->in = code;
	return m->operand_counts && m->line_range;
}

static void add_row(struct machine *m, bool ends)
{
	m->row.order = ends ? 0 : (uint32_t)m->rows.count + 1;
	*APPEND(m->rows.items, m->rows.count) = m->row;
	m->row.discriminator = 0;
}

static void run_extended(struct machine *m, uint64_t lowest)
{
	struct cursor operation = cursor_blob(&m->in);
	uint64_t opcode = cursor_byte(&operation);

	if (opcode == DW_LNE_set_address) {
		m->row.address = cursor_uint(&operation, MIN(operation.left, 8), m->big_endian);
	} else if (opcode == DW_LNE_set_discriminator) {
		m->row.discriminator = cursor_varint32(&operation);
	} else if (opcode == DW_LNE_end_sequence) {
		/* Rows that cover nothing would sort after the end. */
		while (m->rows.count > m->sequence_start &&
		       m->rows.items[m->rows.count - 1].address == m->row.address)
			m->rows.count--;
		add_row(m, true);
		if (m->rows.items[m->sequence_start].address < lowest)
			m->rows.count = m->sequence_start;
		m->sequence_start = m->rows.count;
		m->row = (struct line_row){ .file = 1, .line = 1 };
	}
}

static void run_standard(struct machine *m, unsigned opcode)
{
	switch (opcode) {
	case DW_LNS_copy:
		add_row(m, false);
		break;
	case DW_LNS_advance_pc:
		m->row.address += m->step * cursor_varint(&m->in);
		break;
	case DW_LNS_advance_line:
		m->row.line += next_signed(&m->in);
		break;
	case DW_LNS_set_file:
		m->row.file = cursor_varint32(&m->in);
		break;
	case DW_LNS_const_add_pc:
		m->row.address += m->step * ((255 - m->opcode_base) / m->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		m->row.address += next_uint(m, 2);
		break;
	default:
		for (unsigned left = m->operand_counts[opcode - 1]; left; left--)
			cursor_varint(&m->in);
	}
}

static int compare_rows(const void *left, const void *right)
{
	const struct line_row *a = left, *b = right;

	return a->address != b->address ? COMPARE(a->address, b->address)
					: COMPARE(a->order, b->order);
}

static uint64_t address_of(const void *row, UNUSED unsigned n)
{
	return ((const struct line_row *)row)->address;
}

struct line_rows lineprog_run(struct cursor program, bool big_endian, uint64_t lowest)
{
	struct machine m = { .in = program,
			     .big_endian = big_endian,
			     .row = { .file = 1, .line = 1 } };

	if (!read_header(&m))
		return m.rows;
	while (m.in.left) {
		unsigned opcode = (unsigned)next_uint(&m, 1), special = opcode - m.opcode_base;

		if (!opcode) {
			run_extended(&m, lowest);
		} else if (opcode < m.opcode_base) {
			run_standard(&m, opcode);
		} else {
			m.row.address += m.step * (special / m.line_range);
			m.row.line += (uint32_t)m.line_base + special % m.line_range;
			add_row(&m, false);
		}
	}
	m.rows.count = m.sequence_start;
	sort_by_keys(m.rows.items, m.rows.count, sizeof(struct line_row), address_of, 1,
		     compare_rows);
	return m.rows;
}

const struct line_row *lineprog_find(const struct line_rows *rows, uint64_t address, bool first)
{
	size_t low = SORT_COUNT_UP_TO(rows->items, rows->count, address, address);

	while (first && low > 1 && rows->items[low - 2].address == address &&
	       rows->items[low - 2].order)
		low--;
	return low && rows->items[low - 1].order ? &rows->items[low - 1] : NULL;
}
