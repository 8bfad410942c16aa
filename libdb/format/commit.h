/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The commit record: the one file that says what a session holds.  It lists every other file with
 * its length.  Bytes beyond those lengths, and files that it does not list, are not in the session.
 */
#ifndef TALLY_LIBDB_FORMAT_COMMIT_H
#define TALLY_LIBDB_FORMAT_COMMIT_H

#include "libutil/ipc/stats.h"

#define COMMIT_NAME "commit"

/* An image's file has the image's key.  These are the keys of the others. */
enum {
	COMMIT_JOURNAL_KEY, /* runs and windows */
	COMMIT_STACKS_KEY,
	COMMIT_CALLS_KEY,
};

/* A key may have several files, of which that of the highest generation is added to. */
struct commit_file {
	uint64_t key;
	uint32_t generation; /* a file that is rewritten takes the next, and so a new name */
	uint64_t length;
};

struct commit {
	uint64_t flush;	     /* the last window that is visible; they count from 1 */
	struct stats totals; /* of all its windows */
	struct commit_file *files;
	size_t file_count;
};

struct commit_name {
	char text[32];
};

struct commit_name commit_file_name(const struct commit_file *file);

/* The reverse, leaving the length unlimited.  False if that is not the name of such a file. */
bool commit_parse_name(const char *name, struct commit_file *file);

/*
 * Returns 0; -ENOENT, without a message, where nothing has been committed; -EILSEQ for a damaged
 * record; -EPROTONOSUPPORT for a newer format; or another error.  "where" is for messages.
 */
int commit_read(int dir, const char *where, struct commit *commit, struct errmsg *err);

/* Sorts the files by key, and then by generation. */
void commit_sort(struct commit *commit);

/* The contents of the record's file. */
void commit_encode(const struct commit *commit, struct buf *out);

/* Replaces the record, durably.  Returns 0 or -errno. */
int commit_write(int dir, const struct commit *commit);

void commit_free(struct commit *commit);

#endif
