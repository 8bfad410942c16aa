/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel and the modules of a recording, which perf describes as mappings. */
#ifndef TALLY_DAEMON_IMPORT_KERNEL_H
#define TALLY_DAEMON_IMPORT_KERNEL_H

#include "daemon/images/kernel/kernel.h"
#include "daemon/import/recording.h"
#include "libutil/os/procfs.h"

#define RECORDED_KERNEL_MAX_MODULES 4096

/* Set the first two fields, and zero the rest. */
struct recorded_kernel {
	const struct recording *recording;
	struct kernel *kernel;

	bool is_mapped;
	char *symbols; /* the path of its kallsyms, or NULL */
};

/* "id" is the build-id in the record, or is empty.  False if memory runs out. */
bool recorded_kernel_map(struct recorded_kernel *k, const struct region *region,
			 const struct elfid *id);

/* Puts its symbols in the session, if it has been sampled and they were found. */
void recorded_kernel_keep(const struct recorded_kernel *k, const struct session *session);

void recorded_kernel_free(struct recorded_kernel *k);

#endif
