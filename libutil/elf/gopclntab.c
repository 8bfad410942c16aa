/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/elf/gopclntab.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define MAX_PAIRS (1 << 16) /* in one table of values */
#define LONGEST_PAIR 10
#define MAX_PADDING 64 /* of the code, after its last function */

void gopclntab_note_section(void *table, const char *name, const struct rawelf_part *section)
{
	struct gopclntab *t = table;

	if (text_ends_with(name, ".gopclntab"))
		t->section = *section;
	else if (strcmp(name, ".text") == 0)
		t->code = *section;
}

/* As many of the bytes as the section has. */
static struct cursor read_at(const struct gopclntab *t, const struct rawelf *elf, uint64_t at,
			     void *room, size_t size)
{
	size = at < t->section.size ? (size_t)MIN(size, t->section.size - at) : 0;
	return cursor_over(room,
			   rawelf_read(elf, room, size, t->section.offset + at) < 0 ? 0 : size);
}

static uint32_t word_at(const struct gopclntab *t, const struct rawelf *elf, uint64_t at)
{
	uint8_t room[4];
	struct cursor in = read_at(t, elf, at, room, sizeof(room));

	return rawelf_take_word(elf, &in);
}

/* The index has a pair for each function: its distance into the code, and where its entry is. */
static uint64_t start_of(const struct gopclntab *t, const struct rawelf *elf, uint32_t index)
{
	return t->text + word_at(t, elf, t->functions + 8 * (uint64_t)index);
}

bool gopclntab_open(struct gopclntab *t, const struct rawelf *elf)
{
	uint64_t count,
		file_count, *const fields[] = { &count,	   &file_count, &t->text,   &t->names,
						&t->units, &t->files,	&t->values, &t->functions };
	uint8_t room[8 + 8 * ARRAY_SIZE(fields)];
	struct cursor in = read_at(t, elf, 0, room, sizeof(room));
	uint32_t magic = rawelf_take_word(elf, &in);

	cursor_take(&in, 2);
	t->quantum = cursor_byte(&in);
	cursor_take(&in, 1);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		*fields[i] = cursor_uint(&in, elf->wide ? 8 : 4, elf->big_endian);
	if (in.bad || (magic != MAGIC_1_18 && magic != MAGIC_1_20) ||
	    count > MIN(t->section.size, UINT32_MAX) / 8)
		return false;
	/* Where that is left to the loader, it is the start of the code if all of that is Go's. */
	if (!t->text && t->code.size - start_of(t, elf, (uint32_t)count) < MAX_PADDING)
		t->text = t->code.address;
	t->has_start_lines = magic == MAGIC_1_20;
	t->count = t->text ? (uint32_t)count : 0;
	return t->count;
}

bool gopclntab_function(const struct gopclntab *t, const struct rawelf *elf, uint32_t index,
			struct go_function *f)
{
	uint32_t entry = word_at(t, elf, t->functions + 8 * (uint64_t)index + 4);
	uint8_t room[44];
	struct cursor in = read_at(t, elf, t->functions + entry, room, sizeof(room));

	f->start = t->text + rawelf_take_word(elf, &in);
	f->end = start_of(t, elf, index + 1);
	f->name = rawelf_take_word(elf, &in);
	cursor_take(&in, 8);
	f->frame_sizes = rawelf_take_word(elf, &in);
	f->files = rawelf_take_word(elf, &in);
	f->lines = rawelf_take_word(elf, &in);
	cursor_take(&in, 4);
	f->unit = rawelf_take_word(elf, &in);
	cursor_take(&in, t->has_start_lines ? 5 : 1);
	f->flags = cursor_byte(&in);
	return !in.bad && index < t->count && f->start < f->end;
}

bool gopclntab_find(const struct gopclntab *t, const struct rawelf *elf, uint64_t address,
		    struct go_function *f)
{
	uint32_t low = 0, high = t->count;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (start_of(t, elf, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && gopclntab_function(t, elf, low - 1, f) && address >= f->start &&
	       address < f->end;
}

/* A table is pairs of a change in the value, in zigzag, and the distance for which that holds. */
int32_t gopclntab_value(const struct gopclntab *t, const struct rawelf *elf,
			const struct go_function *f, uint32_t table, uint64_t address)
{
	uint64_t at = t->values + table, reached = f->start;
	struct cursor in = { 0 };
	uint32_t value = UINT32_MAX;
	uint8_t room[512];

	for (unsigned i = 0; table && i < MAX_PAIRS; i++) {
		uint32_t change;

		if (in.left < LONGEST_PAIR) {
			at -= in.left;
			in = read_at(t, elf, at, room, sizeof(room));
			at += in.left;
		}
		change = cursor_varint32(&in);
		reached += (uint64_t)cursor_varint32(&in) * t->quantum;
		if (in.bad || (i && !change))
			break;
		value += change >> 1 ^ -(change & 1);
		if (address < reached)
			return (int32_t)value;
	}
	return -1;
}

static void read_text(const struct gopclntab *t, const struct rawelf *elf, uint64_t at, char *text,
		      size_t size)
{
	text[read_at(t, elf, at, text, size - 1).left] = 0;
}

void gopclntab_name(const struct gopclntab *t, const struct rawelf *elf,
		    const struct go_function *f, char *text, size_t size)
{
	read_text(t, elf, t->names + f->name, text, size);
}

void gopclntab_file(const struct gopclntab *t, const struct rawelf *elf,
		    const struct go_function *f, uint64_t address, char *text, size_t size)
{
	int32_t number = gopclntab_value(t, elf, f, f->files, address);

	*text = 0;
	if (number >= 0)
		read_text(t, elf,
			  t->files + word_at(t, elf,
					     t->units + 4 * ((uint64_t)f->unit + (uint32_t)number)),
			  text, size);
}
