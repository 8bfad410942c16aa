/* SPDX-License-Identifier: GPL-2.0-or-later */
/* This machine, and the limits that follow from them. */
#ifndef TALLY_DAEMON_HOST_MACHINE_H
#define TALLY_DAEMON_HOST_MACHINE_H

#include <sys/utsname.h>

#include "libdb/format/record.h"
#include "libdb/session/session.h"

/* Holds the strings that a run refers to. */
struct machine {
	struct utsname names;
	char boot_id[40];
	char cpu_name[96];
};

/* Fills in what a run says of the machine.  The run must not outlive "machine". */
void machine_describe(struct machine *machine, struct db_run *run);

/* One more than the highest number that a CPU can have. */
size_t machine_cpu_limit(void);

/* The memory for counts on a machine that has plenty of memory. */
size_t machine_count_memory(size_t cpus);

/* Raises the limit on descriptors as far as it goes, and says how many are free, up to "enough". */
size_t machine_free_descriptors(size_t enough);

/* The open files are a share of those that are free now. */
struct store_limits {
	size_t memory; /* for a batch of counts, in bytes */
	size_t open_files;
} machine_store_limits(void);

/* The time for which the CPUs have worked since boot, added up; 0 if that is not known. */
uint64_t machine_busy_ms(void);

/* Whether the session directory is on storage that writing wears out. */
bool machine_is_flash(const struct session *session);

#endif
