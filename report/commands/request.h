/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What tallyreport has been asked to do, and the doing of it. */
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
	bool list_files; /* of an archive, instead of making it */
};

/* Each fails if another has been chosen already. */
int request_set_task(struct request *r, enum task task, struct errmsg *err);
int request_set_layout(struct request *r, enum layout layout, struct errmsg *err);
int request_set_by(struct request *r, const char *attributes, struct errmsg *err);

/* Refuses options that do not go together, and otherwise does the task. */
int request_carry_out(struct request *r, struct errmsg *err);
void request_free(struct request *r);

#endif
