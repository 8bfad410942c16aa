/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * compare_rules tables|code FILE <ADDRESSES: puts the unwinder beside libdw, at those of the
 * addresses that the file's tables cover.  With "code" the unwinder is denied the tables.  Prints
 * the addresses at which the two disagree, and then a line of JSON.
 */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/mman.h>

#include "daemon/unwind/cfi.h"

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

int main(int argc, char **argv)
{
	bool by_code = argc == 3 && strcmp(argv[1], "code") == 0;
	int fd = argc == 3 ? open(argv[2], O_RDONLY) : -1;
	uint64_t counts[VERDICTS] = { 0 };
	char line[32];
	Dwarf_CFI *exception, *debug;
	const struct arch *arch;
	struct code code;
	Dwarf *dwarf;
	Elf *elf;

	if (!code_open(&code, (struct rawelf){ .fd = fd }) || !(arch = arch_find(code.elf.machine)))
		return 2;
	elf = open_for_libdw(fd, &code.elf);
	dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	exception = dwarf_getcfi_elf(elf);
	debug = dwarf_getcfi(dwarf);
	if (by_code)
		code.frames.exception.index.size = code.frames.debug.index.size = 0;
	while (fgets(line, sizeof(line), stdin)) {
		uint64_t at = strtoull(line, NULL, 16);
		struct rule rule = { 0 };
		enum verdict verdict;
		Dwarf_Frame *frame;

		if (dwarf_cfi_addrframe(exception, at, &frame) != 0 &&
		    dwarf_cfi_addrframe(debug, at, &frame) != 0)
			continue;
		if (by_code)
			arch->find_rule(&code, at, RULE_EXACT, &rule);
		else
			cfi_find_rule(&code, arch, at, true, &rule);
		counts[verdict = compare(frame, arch, &rule)]++;
		if (verdict == DIFFERENT)
			fputs(line, stdout);
		free(frame);
	}
	printf("{\"same\": %" PRIu64 ", \"otherwise_put\": %" PRIu64 ", \"unknown\": %" PRIu64
	       ", \"different\": %" PRIu64 "}\n",
	       counts[SAME], counts[OTHERWISE_PUT], counts[UNKNOWN], counts[DIFFERENT]);
	dwarf_cfi_end(exception);
	dwarf_end(dwarf);
	elf_end(elf);
	code_close(&code);
	return 0;
}
