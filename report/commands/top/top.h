/* SPDX-License-Identifier: GPL-2.0-or-later */
/* tallyreport --top: the hottest functions of the last few seconds.  It changes no session. */
#ifndef TALLY_REPORT_COMMANDS_TOP_TOP_H
#define TALLY_REPORT_COMMANDS_TOP_TOP_H

#include "report/model/select/query.h"
#include "report/model/tree.h"
#include "report/output/annotate/annotate.h"

#ifdef HAVE_NCURSES
/* Takes over the terminal until the user quits.  The annotation says where sources are. */
int top_run(struct query *query, const struct annotation *annotation, const struct grouping *by,
	    struct errmsg *err);
#else
static inline int top_run(UNUSED struct query *query, UNUSED const struct annotation *annotation,
			  UNUSED const struct grouping *by, struct errmsg *err)
{
	return errmsg_set(err, -ENOSYS, "this Tally was built without ncurses; use tallyctl --top");
}
#endif

#endif
