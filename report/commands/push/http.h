/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Posts to one URL through libcurl, which is loaded only then.  Credentials come from the
 * environment, or from a file that it names; see tallyreport(1).  No redirection is followed.
 */
#ifndef TALLY_REPORT_COMMANDS_PUSH_HTTP_H
#define TALLY_REPORT_COMMANDS_PUSH_HTTP_H

#define HTTP_TENANT_VARIABLE "TALLY_PUSH_TENANT"

struct http;

struct http_reply {
	long status;
	bool has_our_type; /* that of the request */
	uint64_t retry_after_ms;
	char text[4096]; /* the start of the body, or its end if that is long */
};

/* For the URL with a path added.  NULL on failure. */
struct http *http_open(const char *url, const char *path, const char *content_type,
		       struct errmsg *err);
void http_close(struct http *h); /* takes NULL */

/* Returns 0 if there was any reply; -EAGAIN if a later try may get one; or another error. */
int http_post(struct http *h, struct cursor body, struct http_reply *reply, struct errmsg *err);

#endif
