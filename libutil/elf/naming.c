/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/elf/naming.h"

#include <elf.h>

#include "libutil/elf/symlist.h"

enum symbol_rank naming_rank(unsigned info, const char *name)
{
	if (ELF32_ST_TYPE(info) == STT_NOTYPE && symlist_is_marker(name))
		return SYMBOL_MARKER;
	if (ELF32_ST_BIND(info) == STB_LOCAL)
		return SYMBOL_LOCAL;
	return ELF32_ST_BIND(info) == STB_WEAK ? SYMBOL_WEAK : SYMBOL_GLOBAL;
}

enum symbol_rank naming_rank_in_list(char type, const char *name)
{
	if (symlist_is_marker(name))
		return SYMBOL_MARKER;
	return type == 'T' ? SYMBOL_GLOBAL : type == 't' ? SYMBOL_LOCAL : SYMBOL_WEAK;
}

bool naming_is_function(unsigned info, uint64_t size, const char *name)
{
	unsigned kind = ELF32_ST_TYPE(info);

	/* The usual case leaves the name unread, as its page may not be in memory. */
	if (kind == STT_FUNC && size)
		return true;
	return (kind == STT_FUNC || kind == STT_GNU_IFUNC || kind == STT_NOTYPE) && *name &&
	       !symlist_is_noise(name);
}

int naming_compare(const char *a, enum symbol_rank a_rank, const char *b, enum symbol_rank b_rank)
{
	int order = COMPARE(a_rank == SYMBOL_MARKER, b_rank == SYMBOL_MARKER);

	if (!order)
		order = COMPARE(strspn(a, "_"), strspn(b, "_"));
	if (!order)
		order = COMPARE(a_rank, b_rank);
	if (!order)
		order = COMPARE(strlen(a), strlen(b));
	return order ? order : strcmp(a, b);
}

uint64_t naming_code_address(unsigned machine, uint64_t value)
{
	return value & ~(uint64_t)(machine == EM_ARM || machine == EM_MIPS);
}
