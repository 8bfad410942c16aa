/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * compare_rules tables|code FILE <ADDRESSES: puts the unwinder beside libdw, at those of the
 * addresses that the file's tables cover.  With "code" the unwinder is denied the tables.
 * compare_rules whole FILE: compiles the whole table first, and compares it at every byte of code.
 * Both print the addresses at which the two disagree, and then a line of JSON.
 */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/mman.h>

#include "daemon/unwind/compile.h"

enum verdict {
	SAME,
	OTHERWISE_PUT, /* by another register, or by an expression */
	UNKNOWN,       /* to us */
	DIFFERENT,
	VERDICTS,
};

/* The step for a target, with the frame's address written out. */
static struct step step_for(const struct rule *rule, unsigned target)
{
	struct step found = { .target = (uint8_t)target, .base = (uint8_t)target },
		    frame = rule->steps[0];

	for (unsigned i = 0; i < rule->count; i++)
		if (rule->steps[i].target == target)
			found = rule->steps[i];
	if (found.base == SLOT_FRAME && !frame.load) {
		found.base = frame.base;
		found.offset += frame.offset;
	}
	return found;
}

static enum verdict compare(Dwarf_Frame *frame, const struct arch *arch, const struct rule *rule)
{
	struct step sp = step_for(rule, arch->sp), pc = step_for(rule, SLOT_PC);
	int column = dwarf_frame_info(frame, NULL, NULL, NULL);
	Dwarf_Op room[3], *cfa, *place;
	size_t count;

	if (!rule->count)
		return rule->flags & RULE_OUTERMOST ? OTHERWISE_PUT : UNKNOWN;
	if (dwarf_frame_cfa(frame, &cfa, &count) != 0 || count != 1 || cfa->atom != DW_OP_bregx ||
	    sp.load || sp.base != cfa->number || (rule->flags & RULE_SIGNAL))
		return OTHERWISE_PUT;
	if (sp.offset != (int64_t)cfa->number2)
		return DIFFERENT;
	if (dwarf_frame_register(frame, column, room, &place, &count) != 0 || !count ||
	    place->atom != DW_OP_call_frame_cfa || !pc.load)
		return SAME;
	return pc.base == sp.base &&
			       pc.offset - sp.offset == (count > 1 ? (int64_t)place[1].number : 0)
		       ? SAME
		       : DIFFERENT;
}

/* libdw 0.188 reads no tables for a machine that it does not know, so MIPS goes as RISC-V. */
static Elf *open_for_libdw(int fd, const struct rawelf *raw)
{
	off_t size = lseek(fd, 0, SEEK_END);
	char *image = mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);

	if (raw->machine == EM_MIPS)
		image[offsetof(Elf32_Ehdr, e_machine) + raw->big_endian] = (char)EM_RISCV;
	elf_version(EV_CURRENT);
	return elf_memory(image, (size_t)size);
}

static struct {
	struct code code;
	const struct arch *arch;
	Dwarf_CFI *exception, *debug;
	uint64_t counts[VERDICTS];
} the;

static Dwarf_Frame *frame_at(uint64_t address)
{
	Dwarf_Frame *frame;

	return dwarf_cfi_addrframe(the.exception, address, &frame) == 0 ||
			       dwarf_cfi_addrframe(the.debug, address, &frame) == 0
		       ? frame
		       : NULL;
}

static void judge(uint64_t address, uint64_t bytes, Dwarf_Frame *frame, bool by_code)
{
	struct rule rule = { 0 };
	enum verdict verdict;

	if (by_code)
		the.arch->find_rule(&the.code, address, RULE_EXACT, &rule);
	else
		compile_find_rule(&the.code, the.arch, address, true, &rule);
	the.counts[verdict = compare(frame, the.arch, &rule)] += bytes;
	if (verdict == DIFFERENT)
		printf("%" PRIx64 "\n", address);
	free(frame);
}

/* Neither answer changes within a row, so one look at each overlap of two rows is enough. */
static void compare_whole(void)
{
	const struct unwind_table *t = &the.code.table;

	for (const struct rawelf_part *s = the.code.segments;
	     s < the.code.segments + the.code.segment_count; s++) {
		uint64_t at = s->address, end = at + (s->kind == RAWELF_CODE ? s->size : 0);

		compile_range(&the.code, the.arch, at, end);
		for (size_t next_row = 0; at < end;) {
			Dwarf_Frame *frame = frame_at(at);
			Dwarf_Addr until = at + 1;

			while (t->base + t->rows[next_row].offset <= at)
				next_row++;
			if (frame) {
				dwarf_frame_info(frame, NULL, &until, NULL);
				until = MIN(MAX(until, at + 1), t->base + t->rows[next_row].offset);
				judge(at, until - at, frame, false);
			}
			at = until;
		}
	}
}

int main(int argc, char **argv)
{
	bool by_code = argc == 3 && strcmp(argv[1], "code") == 0;
	bool whole = argc == 3 && strcmp(argv[1], "whole") == 0;
	int fd = argc == 3 ? open(argv[2], O_RDONLY) : -1;
	char line[32];
	Dwarf *dwarf;
	Elf *elf;

	if (!code_open(&the.code, (struct rawelf){ .fd = fd }) ||
	    !(the.arch = arch_find(the.code.elf.machine)))
		return 2;
	elf = open_for_libdw(fd, &the.code.elf);
	dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	the.exception = dwarf_getcfi_elf(elf);
	the.debug = dwarf_getcfi(dwarf);
	if (by_code)
		the.code.frames.exception.index.size = the.code.frames.debug.index.size = 0;
	if (whole)
		compare_whole();
	while (!whole && fgets(line, sizeof(line), stdin)) {
		uint64_t at = strtoull(line, NULL, 16);
		Dwarf_Frame *frame = frame_at(at);

		if (frame)
			judge(at, 1, frame, by_code);
	}
	printf("{\"same\": %" PRIu64 ", \"otherwise_put\": %" PRIu64 ", \"unknown\": %" PRIu64
	       ", \"different\": %" PRIu64 ", \"table_bytes\": %zu}\n",
	       the.counts[SAME], the.counts[OTHERWISE_PUT], the.counts[UNKNOWN],
	       the.counts[DIFFERENT], table_bytes(&the.code.table));
	dwarf_cfi_end(the.exception);
	dwarf_end(dwarf);
	elf_end(elf);
	code_close(&the.code);
	return 0;
}
