/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names in a session directory. */
#ifndef TALLY_LIBDB_FORMAT_LAYOUT_H
#define TALLY_LIBDB_FORMAT_LAYOUT_H

#include "libutil/os/file.h"
#include "libutil/os/path.h"

#define SESSION_SAMPLES "samples"
#define SESSION_IMAGES "images"
#define SESSION_LOG "tallyd.log"
#define SESSION_LOCK "lock"
#define SESSION_CURRENT "current"
#define SESSION_CURRENT_PATH SESSION_SAMPLES "/" SESSION_CURRENT
#define SESSION_PREVIOUS "previous"

/* Samples reveal kernel addresses and what others run.  The directory itself is made 0700. */
#define SESSION_FILE_MODE 0640
#define SESSION_DIR_MODE 0750

struct session {
	const char *path; /* borrowed */
	int dir;
	int lock;	   /* -1 unless this process holds it */
	uint64_t max_size; /* as the user gave it; 0 for the default */
};

/* Opens a folder in dir, making it durably if need be.  Follows no link.  Descriptor or -errno. */
static inline int session_make_folder(int dir, const char *name)
{
	int result = 0;

	if (mkdirat(dir, name, SESSION_DIR_MODE) == 0)
		result = file_sync_dir(dir);
	else if (errno != EEXIST)
		result = -errno;
	return result < 0 ? result : path_open(dir, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, 0);
}

#endif
