/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --check: what this machine can do, what each sampler lacks, and the next step to take. */
#ifndef TALLY_DAEMON_SETUP_ADVICE_H
#define TALLY_DAEMON_SETUP_ADVICE_H

#include "libutil/config/config.h"

/* Changes nothing on the machine.  False if no sampler would work. */
bool advice_print(const struct config *config);

#endif
