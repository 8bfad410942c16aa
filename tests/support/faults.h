/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A seam under the C library's file operations, allocation and clocks, for programs that link it.
 *
 * It can make an operation fail, and it knows what has been synced, so it can build what a disk
 * might hold after a power cut.  It watches the working directory, which starts out empty.
 */
#ifndef TALLY_TESTS_SUPPORT_FAULTS_H
#define TALLY_TESTS_SUPPORT_FAULTS_H

struct faults {
	bool active;		   /* nothing is counted or made to fail unless this is set */
	bool remembers;		   /* what has been synced */
	void (*before_each)(void); /* operation that changes the disk; it is itself not watched */

	uint64_t operations, fail_operation; /* the one with this number fails; they count from 1 */
	bool keeps_failing;
	int error;
	uint64_t allocations, fail_allocation;

	uint64_t bytes_written;
	int64_t uptime_ms, wall_ms; /* what the clocks show */
};

extern struct faults faults;

enum aftermath {
	AFTER_KILL,	/* all that was written */
	AFTER_CUT,	/* only what was synced */
	AFTER_TORN_CUT, /* and any part of the rest */
};

/* Makes a new directory with what would be left. */
void faults_build_aftermath(const char *path, enum aftermath kind);

#endif
