/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Events as users name them: NAME[:COUNT[:UNITMASK[:KERNEL[:USER]]]].
 * A tracepoint's name is GROUP:NAME.
 */
#ifndef TALLY_LIBUTIL_CONFIG_EVENTSPEC_H
#define TALLY_LIBUTIL_CONFIG_EVENTSPEC_H

#define EVENTSPEC_MAX 16 /* sampled at once */

struct eventspec {
	bool kernel, user;
	uint64_t count;	    /* events between samples; 0 samples at a frequency instead */
	uint64_t mask;	    /* the unit mask by number... */
	char mask_name[64]; /* ...or by name */
	char name[96];
};

struct eventspec_text {
	char text[224];
};

/* Checks the form only.  Whether there is such an event is for a sampler to say. */
int eventspec_parse(const char *text, struct eventspec *spec, struct errmsg *err);

static inline bool eventspec_is_tracepoint(const struct eventspec *spec)
{
	const char *colon = strchr(spec->name, ':');

	return colon && colon[1] != ':';
}

/* With all five fields.  It parses back to the same event, and sessions hold a hash of it. */
struct eventspec_text eventspec_format(const struct eventspec *spec);

#endif
