/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the parts of a running collector share, and the draining that must go on throughout. */
#ifndef TALLY_DAEMON_SERVICE_STATE_H
#define TALLY_DAEMON_SERVICE_STATE_H

#include "daemon/collect/collector.h"
#include "daemon/ftrace/counter.h"
#include "daemon/host/machine.h"
#include "daemon/sampler/sampler.h"
#include "daemon/service/retention.h"
#include "daemon/service/server.h"

struct service_options {
	struct target target;
	bool paused; /* start with sampling off */
	bool fresh;  /* keep the current session as "previous", and start a new one */
	bool verbose;
	bool log_to_file;     /* once started, rather than to standard error */
	int lifeline;	      /* gets a byte when we have started; we end when it closes; or -1 */
	uint64_t duration_ms; /* or 0 */
};

struct state {
	const struct service_options *options;
	bool sampling, done;
	int last_client; /* who asked us to shut down, or -1 */

	/* For flush.c.  Times are on the monotonic clock. */
	bool failing;	    /* the last flush that nobody waited for */
	bool retention_due; /* there has been a flush since retention was enforced */
	bool spares_flash;  /* so the interval follows what a flush costs */
	uint64_t flush_interval_ms, flushed_ms, next_flush_ms;
	uint64_t busy_at_flush_ms;
	uint64_t began_ms, resolution_ms; /* as in the settings */

	/* For the loop. */
	bool calls_wait;
	struct pollfd own_fds[2];
	struct pollfd *fds; /* room for all that are polled */
	uint64_t drained_ms, next_watch_ms, end_ms;

	char *moved_to; /* the session directory's path, once we have followed it elsewhere */
	char *filter, *labels; /* which the run borrows */
	struct session session;
	struct sampler sampler;
	struct retention retention;
	struct server server;
	struct counter counter;
	struct collector collector;
	struct machine machine;
	struct db_run run;
};

/* With "all", every sample and loss up to now. */
void state_drain(struct state *s, bool all);

/* For slow work to call now and then, as neither the kernel nor a client can wait for its end. */
struct db_pause state_pause(struct state *s);

/* Moves the counts of calls into the live batch. */
void state_collect_calls(struct state *s);

int state_set_sampling(struct state *s, bool on, struct errmsg *err);

#endif
