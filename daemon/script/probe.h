/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Looks in a binary for the signs of an interpreter, a little at a time. */
#ifndef TALLY_DAEMON_SCRIPT_PROBE_H
#define TALLY_DAEMON_SCRIPT_PROBE_H

#include "daemon/unwind/code.h"

struct probe {
	struct code *code;
	struct rawelf_part constants;		 /* of size 0 if they are too many to search */
	struct rawelf_part symbols[2], names[2]; /* the dynamic table, and the full one */
};

/* A binary without section headers has to be searched whole, which is done only if "is_likely". */
void probe_open(struct probe *p, struct code *code, bool is_likely);

bool probe_has_text(const struct probe *p, const char *text);

/* The same, but only as the start of a longer string, so that Tally's own copy does not match. */
bool probe_has_start(const struct probe *p, const char *text);

/* Of a symbol that it defines.  The value is 0 if there is none. */
struct rawelf_symbol probe_symbol(const struct probe *p, const char *name);

/* The cold part that the compiler has split off an x86-64 function; of size 0 if none. */
struct rawelf_symbol probe_cold_part(const struct probe *p, struct rawelf_symbol function);

#endif
