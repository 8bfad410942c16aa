/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Control groups of version 1 or 2, by their paths within a hierarchy. */
#ifndef TALLY_LIBUTIL_OS_CGROUP_H
#define TALLY_LIBUTIL_OS_CGROUP_H

/*
 * That of a process, for the caller to free; NULL if it has gone, or the kernel has none.  Of
 * several hierarchies it takes one in which the process is within "wanted", which may be NULL; or
 * else that of version 2, of systemd or of another, whichever first has it below the root.
 */
char *cgroup_of(uint32_t tgid, const char *wanted);

/* Whether it is that one or below it.  One that does not start with a slash may be anywhere. */
bool cgroup_is_within(const char *path, const char *wanted);

/* Cuts from what a user typed the place where its hierarchy is mounted, and slashes at its end. */
const char *cgroup_from_typed(char *path);

#endif
