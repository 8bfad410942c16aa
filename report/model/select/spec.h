/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Profile specifications: the words that say which samples a report is about. */
#ifndef TALLY_REPORT_MODEL_SELECT_SPEC_H
#define TALLY_REPORT_MODEL_SELECT_SPEC_H

#include "libdb/format/context.h"
#include "libdb/format/counts.h"
#include "libdb/format/record.h"
#include "report/model/select/when.h"

enum spec_tag {
	SPEC_ARCHIVE,
	SPEC_SESSION,
	SPEC_SESSION_EXCLUDE,
	SPEC_IMAGE,
	SPEC_LIB_IMAGE,
	SPEC_IMAGE_EXCLUDE,
	SPEC_EVENT,
	SPEC_COUNT,
	SPEC_UNIT_MASK,
	SPEC_SINCE,
	SPEC_UNTIL,
	SPEC_ATTRIBUTE, /* plus its row */
	SPEC_TGID = SPEC_ATTRIBUTE + DB_ATTR_tgid,
	SPEC_TID = SPEC_ATTRIBUTE + DB_ATTR_tid,
	SPEC_CPU = SPEC_ATTRIBUTE + DB_ATTR_cpu,
	SPEC_HOST = SPEC_ATTRIBUTE + DB_ATTR_host,
	SPEC_USER = SPEC_ATTRIBUTE + DB_ATTR_user,
	SPEC_RUN = SPEC_ATTRIBUTE + DB_ATTR_run,
	SPEC_PLAIN = SPEC_ATTRIBUTE + DB_ATTRIBUTE_COUNT, /* the words with no tag */
	SPEC_TAGS,
};

/* A zeroed specification selects all of the current session. */
struct spec {
	struct strlist values[SPEC_TAGS];
	size_t binaries_named; /* words, each of which may have several values */
	struct when since, until;
	const char *sessions; /* their list as it was typed, interned; or NULL */
	struct strlist files; /* the plain words that are files here */
	bool by_identity;     /* those select images with their identity, whatever the name */
	struct buf text;      /* as it was typed */
	struct buf narrowing; /* the same, less the words that name sessions */

	/* The names that this host has for the numbers of "user:", and the name of this host. */
	struct strlist local_users;
	const char *local_host;
};

/*
 * Fills one specification, or for "COMMON { OLD } { NEW }" two, and returns how many.  root is the
 * target's root file system, or NULL.  Both need spec_free() whatever the result.
 */
int spec_parse(struct spec specs[2], const struct strlist *words, const char *root,
	       struct errmsg *err);
void spec_free(struct spec *spec);

/*
 * name is the image's in reports, which for anonymous code says more than the record does.  With an
 * app of NULL, says whether the image might be taken under some application.
 */
bool spec_takes_image(const struct spec *spec, const char *app, const struct db_image *image,
		      const char *name);

/* "count:" takes the event's own count, which may be 0, or the one that reports show for it. */
bool spec_takes_event(const struct spec *spec, const struct eventspec *event, uint64_t shown_count);
bool spec_takes_context(const struct spec *spec, const struct db_context *context);
bool spec_takes_run(const struct spec *spec, const char *host, uint64_t number);

bool spec_limits_events(const struct spec *spec);

/* Whether it leaves out whole windows, by time, host or run. */
bool spec_limits_windows(const struct spec *spec);

/* Whether it goes only by what a live sample has: its image and its attributes. */
bool spec_is_of_present(const struct spec *spec);

#endif
