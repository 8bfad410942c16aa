/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The members of a zip that are stored as they are, and so can be mapped in place, as on Android.
 */
#ifndef TALLY_DAEMON_IMAGES_ZIP_H
#define TALLY_DAEMON_IMAGES_ZIP_H

#include "libutil/os/file.h"

#define ZIP_MAX_DIRECTORY (8 << 20) /* bytes; nor is Zip64 read */

/* Finds the member that holds an offset, and adds its name to "name".  False if there is none. */
bool zip_find_member(int fd, uint64_t file_size, uint64_t offset, struct file_slice *member,
		     struct buf *name);

#endif
