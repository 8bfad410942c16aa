/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Giving up the capabilities that a running collector does not need. */
#ifndef TALLY_DAEMON_SERVICE_PRIVILEGE_H
#define TALLY_DAEMON_SERVICE_PRIVILEGE_H

#include "daemon/sampler/sampler.h"

/* For when the sampler is open.  "mounts" says that a file system has yet to be unmounted. */
void privilege_drop(const struct sampler *sampler, bool mounts);

#endif
