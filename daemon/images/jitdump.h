/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The binary file in which a JIT describes its code, jit-PID.dump.  Only the names are read. */
#ifndef TALLY_DAEMON_IMAGES_JITDUMP_H
#define TALLY_DAEMON_IMAGES_JITDUMP_H

/* Where its first record is; 0 if the file is no jitdump. */
uint64_t jitdump_first_record(int fd);

/*
 * Adds to "line" what the record at an offset says, as a perf map would, or nothing.  Returns the
 * offset of the next; or 0 unless this one is whole by "end".
 */
uint64_t jitdump_read_record(int fd, uint64_t at, uint64_t end, struct buf *line);

#endif
