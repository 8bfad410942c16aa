/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a "mountinfo" file of /proc says of a file system: "TYPE SOURCE OPTIONS". */
#ifndef TALLY_LIBUTIL_OS_MOUNTS_H
#define TALLY_LIBUTIL_OS_MOUNTS_H

#define MOUNTS_OWN "/proc/self/mountinfo"

/* Of the one on a device, for the caller to free; NULL if it is not listed. */
char *mounts_describe(const char *mountinfo, uint64_t device);

/* Whether any that we have above or below a folder passes the test.  May err on the side of yes. */
bool mounts_any_near(const char *folder, size_t length, bool (*test)(const char *description));

#endif
