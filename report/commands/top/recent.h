/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The samples of the last few seconds, as the collector passes them on. */
#ifndef TALLY_REPORT_COMMANDS_TOP_RECENT_H
#define TALLY_REPORT_COMMANDS_TOP_RECENT_H

#include "report/model/select/query.h"

#define RECENT_SECONDS 5

/* One with a count of 0 is the next caller of the one before. */
struct recent_sample {
	struct image *image;
	const struct context *context;
	uint64_t offset, count, arrived_ms;
};

struct recent {
	int fd; /* -1 once the collector has ended */
	struct query *query;
	struct spec spec;
	struct profile profile; /* keeps the images and their symbols from one look to the next */
	struct attribute_set *set;
	struct recent_sample *samples;
	size_t count;
	uint64_t missed, refreshed_ms;
	const char *session_dir;
};

/* recent_close() is needed whatever the result. */
int recent_open(struct recent *r, struct query *query, struct errmsg *err);
void recent_close(struct recent *r);

/* Takes the messages that are waiting, and forgets samples that have grown old. */
void recent_receive(struct recent *r);

/* Makes the profile's samples those now held.  Their contexts have every attribute. */
void recent_look(struct recent *r);

#endif
