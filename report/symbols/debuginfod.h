/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Fetches files by build-id, but only where the user has named servers in DEBUGINFOD_URLS. */
#ifndef TALLY_REPORT_SYMBOLS_DEBUGINFOD_H
#define TALLY_REPORT_SYMBOLS_DEBUGINFOD_H

#include "libutil/elf/elfid.h"

enum debuginfod_kind {
	DEBUGINFOD_DEBUG_FILE,
	DEBUGINFOD_EXECUTABLE
};

/* The interned path of a local copy, or NULL. */
const char *debuginfod_fetch(const struct elfid *id, enum debuginfod_kind kind, bool verbose);

#endif
