/* SPDX-License-Identifier: GPL-2.0-or-later */
/* tallyreport's options once they are parsed: whether they go together, and what they imply. */
#ifndef TALLY_REPORT_COMMANDS_REQUEST_H
#define TALLY_REPORT_COMMANDS_REQUEST_H

#include "libutil/config/settings.h"
#include "report/model/select/query.h"
#include "report/output/annotate/annotate.h"
#include "report/output/format.h"

enum task {
	TASK_REPORT,
	TASK_ARCHIVE,
	TASK_TOP,
	TASK_LIST_SESSIONS,
	TASK_VERIFY,
	TASK_PUSH,
};

struct request {
	enum task task;
	struct query query;
	struct view view;
	const struct format *format;
	bool inlined;
	struct annotation annotation;
	struct settings labels;
	const char *archive;
	const char *server; /* of --push */
	bool follows;
	bool has_gate, has_failed; /* of --fail-over */
	double gate_percent;
	bool list_files;	/* of an archive, instead of making it */
	struct strlist ignored; /* the options that were given and have no effect */
};

/* Each fails if another has been chosen already. */
int request_set_task(struct request *r, enum task task, struct errmsg *err);
int request_set_layout(struct request *r, enum layout layout, struct errmsg *err);

/* Adds to the attributes of --by those in a list with commas. */
int request_set_by(struct request *r, const char *attributes, struct errmsg *err);

/* Refuses options that do not go together, and sets those that the others imply. */
int request_complete(struct request *r, struct errmsg *err);
void request_warn_of_ignored(const struct request *r);

/* Whether the layout needs callers. */
bool request_is_of_stacks(const struct request *r);

/* For messages: the options that have chosen the task and the layout. */
const char *request_task_option(const struct request *r);
const char *request_layout_option(const struct request *r);

void request_free(struct request *r);

#endif
