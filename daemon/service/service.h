/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The collector's life: start, the loop of draining, flushing and answering, and the end. */
#ifndef TALLY_DAEMON_SERVICE_SERVICE_H
#define TALLY_DAEMON_SERVICE_SERVICE_H

#include "daemon/sampler/sampler.h"
#include "libutil/config/config.h"

struct service_options {
	struct target target;
	bool paused; /* start with sampling off */
	bool fresh;  /* keep the current session as "previous", and start a new one */
	bool verbose;
	bool log_to_file;     /* once started, rather than to standard error */
	int lifeline;	      /* gets a byte when we have started; we end when it closes; or -1 */
	uint64_t duration_ms; /* or 0 */
};

int service_run(const struct config *config, const struct service_options *options,
		struct errmsg *err);

#endif
