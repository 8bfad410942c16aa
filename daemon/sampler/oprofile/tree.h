/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The legacy driver's file system: finding it, programming it and reading its statistics. */
#ifndef TALLY_DAEMON_SAMPLER_OPROFILE_TREE_H
#define TALLY_DAEMON_SAMPLER_OPROFILE_TREE_H

#include "daemon/sampler/oprofile/counters.h"
#include "daemon/sampler/sampler.h"

bool tree_is_in_kernel(void);

/*
 * Loads the driver and mounts it, as far as needed.  Where /dev cannot take a mount point, one is
 * made briefly in the session directory.  Returns a descriptor of the tree, or an error.
 */
int tree_open(const struct session *session, struct errmsg *err);

/* Unmounts it and unloads the driver. */
int tree_remove(struct errmsg *err);

/*
 * Writes the sizes and the counters, which must precede the opening of "buffer", and fills in the
 * run.  Returns -EBUSY, with no message, if another daemon has the driver.
 */
int tree_program(int tree, struct sampler *s, struct tree_setup *setup, struct errmsg *err);

/* Since sampling was last switched on. */
struct tree_losses {
	uint64_t overflow, driver;
};

struct tree_losses tree_read_losses(int tree, size_t cpus);

#endif
