/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The binary file in which a JIT describes its code, jit-PID.dump.  The code itself is not read. */
#ifndef TALLY_DAEMON_IMAGES_JITDUMP_H
#define TALLY_DAEMON_IMAGES_JITDUMP_H

struct jitdump {
	int fd;
	uint64_t first_record;
	uint64_t line_bias; /* by which the addresses of its lines are too high */
	bool has_times;	    /* on the monotonic clock */
};

/* False if the file is no jitdump.  Borrows fd. */
bool jitdump_open(struct jitdump *dump, int fd);

/*
 * Adds what the record at an offset says, as lines of a kept map (see tally-session(5)), or
 * nothing. Returns the offset of the next; or 0 unless this one is whole by "end".
 */
uint64_t jitdump_read_record(const struct jitdump *dump, uint64_t at, uint64_t end,
			     struct buf *lines);

#endif
