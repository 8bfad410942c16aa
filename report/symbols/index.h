/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files under some folders, by base name.  The folders are read once, when first needed. */
#ifndef TALLY_REPORT_SYMBOLS_INDEX_H
#define TALLY_REPORT_SYMBOLS_INDEX_H

#define INDEX_MAX_DEPTH 24
#define INDEX_MAX_FILES 1000000

/*
 * Calls try() for the files under dir that have this base name, until it returns true.  With
 * "module", name is a module's, and its files match as modname_matches() has it.
 */
bool index_search(const char *dir, const char *name, bool module,
		  bool (*try)(void *context, const char *path), void *context);

#endif
