/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opens the very file that a process has mapped, even if it is deleted or under another root. */
#ifndef TALLY_DAEMON_IMAGES_MAPPED_FILE_H
#define TALLY_DAEMON_IMAGES_MAPPED_FILE_H

#include "libutil/os/procfs.h"

struct mapped_file {
	int fd; /* for the caller to close */
	struct stat st;
	bool certain;	 /* false where the file system's inode numbers cannot be checked */
	bool is_remote;	 /* so that it must not be held */
	bool is_mapped;	 /* it was found through the process, which is still alive */
	bool is_program; /* of the process, which keeps the file from being written */
};

/*
 * start and end are those of the mapping, or 0.  False if the file cannot be opened.  A tid of 0
 * says that the path is the user's own word, as in a replay.  No other path may have a symbolic
 * link.
 */
bool mapped_file_open(const struct file_ref *file, uint32_t tid, uint64_t start, uint64_t end,
		      struct mapped_file *out);

#endif
