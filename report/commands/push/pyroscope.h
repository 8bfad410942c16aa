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
 * Interprets the reply to a profile that starts at start_ms.  Returns 0 if the server has accepted
 * it, and -EAGAIN if it may later.  -ETIME means that the profile is too old, and sets *oldest_ms
 * to the earliest start that is worth sending.
 */
int pyroscope_check_reply(const struct http_reply *reply, uint64_t start_ms, uint64_t *oldest_ms,
			  struct errmsg *err);

#endif
