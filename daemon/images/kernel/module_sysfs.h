/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What sysfs tells of a loaded module.  A kernel without kallsyms tells next to nothing. */
#ifndef TALLY_DAEMON_IMAGES_KERNEL_MODULE_SYSFS_H
#define TALLY_DAEMON_IMAGES_KERNEL_MODULE_SYSFS_H

#include "daemon/images/kernel/modules.h"

/* A number that differs for each loading of a module by this name; 0 if there is none. */
uint64_t module_facts_instance(const char *name);

/* Fills in its build-id and sections, and its init part if that is not known. */
void module_facts_read(struct module *module);

/* As far as the last thing in a part of a module can reach. */
uint64_t module_facts_page_end(uint64_t address);

#endif
