/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/script/memory.h"

#include "libutil/os/procfs.h"

#define MAX_COPIES (64 << 10) /* bytes for one sample */

void script_memory_begin(struct script_memory *m, uint32_t tid)
{
	m->tid = tid;
	m->is_closed = false;
	m->count = m->latest = 0;
	buf_clear(&m->copies);
}

void script_memory_free(struct script_memory *m)
{
	free(m->pieces);
	buf_free(&m->copies);
}

void script_memory_add(struct script_memory *m, uintptr_t address, const void *bytes, size_t size)
{
	if (ARRAY_RESERVE(m->pieces, m->count))
		m->pieces[m->count++] = (struct piece){ address, size, bytes };
}

/* Pieces are mostly wanted in the order in which they were taken. */
static const uint8_t *find(struct script_memory *m, uintptr_t address, size_t size)
{
	for (size_t tried = 0; tried < m->count; tried++) {
		const struct piece *piece = &m->pieces[m->latest];

		if (size <= piece->size && address - piece->address <= piece->size - size)
			return piece->bytes + (address - piece->address);
		m->latest = m->latest + 1 < m->count ? m->latest + 1 : 0;
	}
	return NULL;
}

const uint8_t *script_view(struct script_memory *m, uintptr_t address, size_t size)
{
	const uint8_t *found = find(m, address, size);
	uint8_t *copy;

	if (found || m->is_closed || size > MAX_COPIES - m->copies.size ||
	    !buf_reserve(&m->copies, MAX_COPIES - m->copies.size))
		return found;
	copy = m->copies.data + m->copies.size;
	if (!script_read(m, address, copy, size))
		return NULL;
	m->copies.size += size;
	script_memory_add(m, address, copy, size);
	return copy;
}

bool script_read(const struct script_memory *m, uintptr_t address, void *out, size_t size)
{
	return !size || (address && procfs_read_memory(m->tid, address, out, size) == size);
}

uintptr_t script_read_word(const struct script_memory *m, uintptr_t address)
{
	uintptr_t word;

	return script_read(m, address, &word, sizeof(word)) ? word : 0;
}

void *script_read_array(const struct script_memory *m, uintptr_t address, size_t size)
{
	void *array = calloc(1, size + 1);

	if (array && script_read(m, address, array, size))
		return array;
	free(array);
	return NULL;
}

bool script_read_text(const struct script_memory *m, uintptr_t address, char out[SCRIPT_MAX_TEXT])
{
	return memchr(out, 0, procfs_read_memory(m->tid, address, out, SCRIPT_MAX_TEXT));
}

uintptr_t script_word(const uint8_t *bytes)
{
	uintptr_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

uint32_t script_int(const uint8_t *bytes)
{
	uint32_t number;

	memcpy(&number, bytes, sizeof(number));
	return number;
}
