/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/script/probe.h"

#include <elf.h>

#define MAX_SEARCH (4 << 20)
#define CHUNK 3072 /* a whole number of symbols */
#define MAX_FUNCTION (256 << 10)
#define NOT_FOUND UINT64_MAX

static void take_section(void *context, const char *name, const struct rawelf_part *section)
{
	struct probe *p = context;
	bool is_full = strcmp(name, ".symtab") == 0;

	if (strcmp(name, ".rodata") == 0)
		p->constants = *section;
	if ((is_full || strcmp(name, ".dynsym") == 0) &&
	    rawelf_read_section(&p->code->elf, section->link, &p->names[is_full]) == 0)
		p->symbols[is_full] = *section;
}

void probe_open(struct probe *p, struct code *code, bool is_likely)
{
	const struct rawelf_part *last = &code->segments[MAX(code->segment_count, 1) - 1];

	*p = (struct probe){ .code = code };
	if (is_likely && !code->elf.section_count)
		p->constants.size = last->offset + last->size;
	rawelf_for_each_section(&code->elf, take_section, p);
}

/* How far into a part some bytes first are, from "at" on. */
static uint64_t search(const struct probe *p, const struct rawelf_part *part, uint64_t at,
		       const char *bytes, size_t size)
{
	char chunk[CHUNK];

	for (; at + size <= part->size && part->size <= MAX_SEARCH; at += CHUNK - size + 1) {
		size_t length = (size_t)MIN(part->size - at, CHUNK);
		const char *found;

		if (rawelf_read(&p->code->elf, chunk, length, part->offset + at) < 0)
			break;
		if ((found = memmem(chunk, length, bytes, size)))
			return at + (size_t)(found - chunk);
	}
	return NOT_FOUND;
}

bool probe_has_text(const struct probe *p, const char *text)
{
	return search(p, &p->constants, 0, text, strlen(text)) != NOT_FOUND;
}

bool probe_has_start(const struct probe *p, const char *text)
{
	uint64_t at = search(p, &p->constants, 0, text, strlen(text));
	char next;

	return at != NOT_FOUND &&
	       rawelf_read(&p->code->elf, &next, 1, p->constants.offset + at + strlen(text)) == 0 &&
	       next;
}

static bool find_by_name(const struct probe *p, const struct rawelf_part *table, uint64_t name,
			 struct rawelf_symbol *out)
{
	uint8_t chunk[CHUNK];

	for (uint64_t at = 0; at < MIN(table->size, MAX_SEARCH); at += CHUNK) {
		struct cursor in = cursor_over(chunk, (size_t)MIN(table->size - at, CHUNK));

		if (rawelf_read(&p->code->elf, chunk, in.left, table->offset + at) < 0)
			return false;
		while (rawelf_take_symbol(&p->code->elf, &in, out))
			if (out->name == name && out->section != SHN_UNDEF)
				return true;
	}
	return false;
}

/* One name may be the end of another, so a few of the places where it stands are tried. */
struct rawelf_symbol probe_symbol(const struct probe *p, const char *name)
{
	struct rawelf_symbol symbol;

	for (size_t i = 0; i < ARRAY_SIZE(p->symbols); i++) {
		uint64_t at = 0;

		for (int tries = 0; tries < 4; tries++, at++) {
			if ((at = search(p, &p->names[i], at, name, strlen(name) + 1)) == NOT_FOUND)
				break;
			if (find_by_name(p, &p->symbols[i], at, &symbol))
				return symbol;
		}
	}
	return (struct rawelf_symbol){ 0 };
}

/*
 * Nearly all conditional jumps that leave a function go to its cold part.  So a majority vote among
 * them finds that, even though the bytes are not decoded into instructions.
 */
struct rawelf_symbol probe_cold_part(const struct probe *p, struct rawelf_symbol function)
{
	struct rawelf_symbol best = { 0 };
	struct code *code = p->code;
	unsigned lead = 0;

	for (uint64_t at = function.value; code->elf.machine == EM_X86_64 &&
					   at - function.value < MIN(function.size, MAX_FUNCTION);
	     at++) {
		uint64_t target, next;
		struct fde fde;

		if ((code_half(code, at) & 0xf0ff) != 0x800f)
			continue;
		target = at + 6 + (uint64_t)(int32_t)code_word(code, at + 2);
		if (target - best.value < best.size)
			lead++;
		else if (target - function.value < function.size ||
			 !fde_find(&code->frames, &code->elf, target, &fde, &next))
			continue;
		else if (lead)
			lead--;
		else
			best = (struct rawelf_symbol){ .value = fde.start, .size = fde.size };
	}
	return lead > 1 ? best : (struct rawelf_symbol){ 0 };
}
