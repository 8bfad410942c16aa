/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Why a report has nothing to show.  Both return an error. */
#ifndef TALLY_REPORT_MODEL_SELECT_EMPTY_H
#define TALLY_REPORT_MODEL_SELECT_EMPTY_H

#include "report/model/profile.h"
#include "report/model/select/spec.h"

/* For a specification that has selected no samples. */
int empty_explain(const struct metadata *meta, const struct spec *spec, const char *session_dir,
		  struct errmsg *err);

/* For a session that does not exist; lists those that do. */
int empty_explain_missing(const char *session_dir, const char *name, struct errmsg *err);

#endif
