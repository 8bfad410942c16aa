/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a "mountinfo" file of /proc says of a file system. */
#ifndef TALLY_LIBUTIL_OS_MOUNTS_H
#define TALLY_LIBUTIL_OS_MOUNTS_H

#define MOUNTS_OWN "/proc/self/mountinfo"

/* "TYPE SOURCE OPTIONS" of the one on a device, for the caller to free; NULL if it is not listed. */
char *mounts_describe(const char *mountinfo, uint64_t device);

#endif
