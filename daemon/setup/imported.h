/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Settings from OProfile's file were made for another tool, and perhaps for another machine. */
#ifndef TALLY_DAEMON_SETUP_IMPORTED_H
#define TALLY_DAEMON_SETUP_IMPORTED_H

#include "daemon/sampler/sampler.h"

/* Replaces those that cannot work here with what can, and says so. */
void imported_adapt(struct settings *settings, const struct target *target);

#endif
