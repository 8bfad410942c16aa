/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Lists of the symbols of a kernel or a module, among a session's kept files.  Each block ends its
 * own last symbol, so a report need read only those that its samples fall in.
 */
#ifndef TALLY_LIBDB_CACHE_SYMFILE_H
#define TALLY_LIBDB_CACHE_SYMFILE_H

#include "libdb/cache/kept.h"

/* The type of an entry that is no symbol, but gives the address that offset 0 had.  It is first. */
#define SYMFILE_ORIGIN '@'
#define SYMFILE_PARTIAL "sampled" /* its name in a list of only the functions that have samples */

/* Errors wait for symfile_finish().  Functions that return an int give 0 or -errno. */
struct symfile_writer {
	struct kept_writer file;
	struct buf pending;
	size_t block;
	uint64_t last_offset;
	bool has_symbols, unsorted;
};

int symfile_begin(struct symfile_writer *w, const struct session *s, const struct elfid *id);

/* A symbol reaches to the next by offset.  An empty name ends one and starts none. */
void symfile_add(struct symfile_writer *w, uint64_t offset, char type, const char *name);

/* A negative result abandons the file. */
int symfile_finish(struct symfile_writer *w, int result);

/* These copy a list to a folder, and from it if the one there is whole. */
int symfile_export(const struct session *s, const struct elfid *id, int to);
int symfile_import(const struct session *s, const struct elfid *id, int from);

/* By its first entry, whose checksum is not tried. */
bool symfile_is_partial(struct cursor contents);

/* Whether the session has a list of all the symbols. */
bool symfile_has_all(const struct session *s, const struct elfid *id);

/* The name points into the contents. */
typedef void symfile_taker(void *context, uint64_t offset, char type, const char *name);

/* Passes on every entry.  False if the list is damaged; then none of them is to be trusted. */
bool symfile_read(struct cursor contents, symfile_taker *take, void *context);

/*
 * The same for only the blocks that hold these offsets, which rise and are below 2^63.  Also false
 * if the list is not in order.
 */
bool symfile_read_around(struct cursor contents, const uint64_t *offsets, size_t count,
			 symfile_taker *take, void *context);

#endif
