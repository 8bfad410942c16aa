/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A loaded module, and what sysfs tells of it.  A kernel without kallsyms tells next to nothing. */
#ifndef TALLY_DAEMON_IMAGES_KERNEL_MODULE_SYSFS_H
#define TALLY_DAEMON_IMAGES_KERNEL_MODULE_SYSFS_H

#include "daemon/images/image.h"

/* A stretch of memory, and the time on the monotonic clock for which it is known to be this. */
struct module_part {
	uint64_t start, size;
	uint64_t from, until;
};

#define MODULES_FOR_EVER UINT64_MAX
#define MODULES_EVENTS_PATH "/sys/kernel/uevent_seqnum"

enum {
	MODULE_CORE,
	MODULE_INIT,
	MODULE_PARTS
};

struct module {
	char name[64];
	struct module_part parts[MODULE_PARTS];
	uint64_t instance; /* tells one loading from the next; 0 if not known */
	bool listed;	   /* by the image filter */
	bool seen;	   /* in the latest look */

	bool has_sysfs;
	bool needs_symbols; /* it has been sampled, and the session may lack them */
	struct elfid build_id;
	struct buf sections;
	struct image *image; /* NULL until it is first sampled */
};

static inline bool modules_is_loaded(const struct module *module)
{
	return module->parts[MODULE_CORE].until == MODULES_FOR_EVER;
}

/* A number that differs for each loading of a module by this name; 0 if there is none. */
uint64_t module_sysfs_instance(const char *name);

/* Fills in its build-id and sections, and its init part if that is not known. */
void module_sysfs_read(struct module *module);

/* As far as the last thing in a part of a module can reach. */
uint64_t module_page_end(uint64_t address);

#endif
