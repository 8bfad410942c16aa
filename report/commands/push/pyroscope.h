/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Pyroscope's push call: what a request may hold, and what a reply means.  Its other endpoint,
 * /ingest, gives one status both for a profile that it refuses and for an outage behind it.
 */
#ifndef TALLY_REPORT_COMMANDS_PUSH_PYROSCOPE_H
#define TALLY_REPORT_COMMANDS_PUSH_PYROSCOPE_H

#include "report/commands/push/http.h"
#include "report/output/format.h"

#define PYROSCOPE_PATH "/push.v1.PusherService/Push"
#define PYROSCOPE_CONTENT_TYPE "application/proto"

/* Adds the bodies of the requests that a profile of one run makes, each as a blob. */
void pyroscope_encode(struct buf *requests, const struct profile *p, const struct view *view);

/*
 * Returns 0 if the server has taken a profile that starts at this time, and -EAGAIN if it may
 * later.  -ETIME says that it is too old, and sets *oldest_ms to a later time, before which all is.
 */
int pyroscope_judge(const struct http_reply *reply, uint64_t start_ms, uint64_t *oldest_ms,
		    struct errmsg *err);

#endif
