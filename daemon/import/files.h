/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The binaries that a recording names.  Each gets its identity from the recording, and not from
 * what is at its path now.  The file is sought too, for unwinding and for the build-id cache: at
 * its path, and then in perf's own cache, which is where "perf archive" unpacks to.
 *
 * perf leaves out build-ids when it pipes or compresses.  Then the file at the path is taken only
 * if it has the recorded inode, and has not been written since.
 */
#ifndef TALLY_DAEMON_IMPORT_FILES_H
#define TALLY_DAEMON_IMPORT_FILES_H

#include "daemon/images/binary.h"
#include "daemon/import/recording.h"

/* Set the first two fields, and zero the rest. */
struct files {
	const struct recording *recording;
	struct binaries *binaries;

	struct intern_set known; /* all that each was recorded with, numbered as the items are */
	struct recorded_file {
		struct binary *binary;
		char *copy; /* the path of the build that ran, or NULL */
	} * items;
	size_t count;
};

/*
 * Makes a mapped region refer to the binary that it had.  "id" is the build-id in its record, or
 * is empty.  False if memory runs out.
 */
bool files_identify(struct files *f, struct region *region, const struct elfid *id);

/* Offers those that have been sampled to the build-id cache.  Warns of those that are missing. */
void files_keep(struct files *f, bool unwinds);

void files_free(struct files *f);

/* The path of "elf", "vdso" or "kallsyms" in perf's cache, for the caller to free; or NULL. */
char *files_cached_path(const struct elfid *id, const char *name);

#endif
