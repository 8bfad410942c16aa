/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Checks of settings against this machine.  None changes anything. */
#ifndef TALLY_DAEMON_SETUP_VALIDATE_H
#define TALLY_DAEMON_SETUP_VALIDATE_H

#include "daemon/sampler/sampler.h"

/* The sampler, the events and the vmlinux that they name. */
int validate_settings(const struct settings *settings, struct errmsg *err);

/* Warns of the paths in a filter that will never match. */
void validate_images(const struct strlist *images);

/* Whether a collector would start on the target; with NULL, whether the settings may be stored. */
int validate_start(const struct settings *settings, const struct target *target,
		   struct errmsg *err);

#endif
