/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * File systems whose server may stop answering: FUSE and those on a network.  A file on one is
 * tried first by a child process that we need not wait for, and is never held.
 */
#ifndef TALLY_DAEMON_IMAGES_REMOTE_H
#define TALLY_DAEMON_IMAGES_REMOTE_H

/* Whether the device is such a file system, as this thread's mounts, or else ours, show it. */
bool remote_is(uint64_t device, uint32_t tid);

/* Whether one of our mounts above or below a folder, of that many bytes, is such a file system. */
bool remote_is_near(const char *folder, size_t length);

/*
 * Whether trial() returns in good time in a child.  If not, the device is left alone for a while.
 */
bool remote_answers(uint64_t device, void (*trial)(const void *context), const void *context);

#endif
