/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Blocks of calls: exact counts from the kernel's function tracer.  A stamp, and then records. */
#ifndef TALLY_LIBDB_FORMAT_CALLS_H
#define TALLY_LIBDB_FORMAT_CALLS_H

#include "libdb/format/record.h"

/* These numbers are stored in sessions. */
enum db_call_kind {
	DB_CALLS_OF,	  /* all calls of a function, and their time */
	DB_CALLS_FROM,	  /* those from one place */
	DB_CALLS_DROPPED, /* calls whose callers the kernel had no room to tell */
};

/* Names are the kernel's, with " [module]" after those of a module.  Records add up. */
struct db_call {
	uint32_t kind;
	const char *function;
	const char *caller; /* with "+0x" and the offset of the return address after its name */
	uint64_t count, ns;
};

void db_call_encode(const struct db_call *call, struct buf *out);

/* False at the end, or if "in" has gone bad. */
bool db_call_decode(struct db_call *call, struct cursor *in);

#endif
