/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The collector's life: start, the loop of draining, flushing and answering, and the end. */
#ifndef TALLY_DAEMON_SERVICE_SERVICE_H
#define TALLY_DAEMON_SERVICE_SERVICE_H

#include "daemon/sampler/sampler.h"
#include "daemon/service/state.h"
#include "libutil/config/config.h"

int service_run(const struct config *config, const struct service_options *options,
		struct errmsg *err);

#endif
