/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which symbols name code, and which of several is the best name; for the desk and the board. */
#ifndef TALLY_LIBUTIL_ELF_NAMING_H
#define TALLY_LIBUTIL_ELF_NAMING_H

enum symbol_rank {
	SYMBOL_GLOBAL,
	SYMBOL_WEAK,
	SYMBOL_LOCAL,
	SYMBOL_MARKER, /* a name only for want of any other */
};

/* "info" is an ELF symbol's st_info, and "type" the letter in a list such as kallsyms. */
enum symbol_rank naming_rank(unsigned info, const char *name);
enum symbol_rank naming_rank_in_list(char type, const char *name);
bool naming_is_function(unsigned info, uint64_t size, const char *name);

/*
 * Orders aliases.  The name that a programmer would write comes first: "read", not "__libc_read".
 */
int naming_compare(const char *a, enum symbol_rank a_rank, const char *b, enum symbol_rank b_rank);

/* Without the low bit, which chooses Thumb or MIPS16 code. */
uint64_t naming_code_address(unsigned machine, uint64_t value);

#endif
