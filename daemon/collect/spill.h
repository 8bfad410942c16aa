/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Appends parts of a batch to the session's files, as blocks with its stamp.  None commits. */
#ifndef TALLY_DAEMON_COLLECT_SPILL_H
#define TALLY_DAEMON_COLLECT_SPILL_H

#include "daemon/collect/store.h"

int spill_counts(struct store *s, const struct batch *batch, struct image *image,
		 const struct image_counts *counts, struct errmsg *err);
int spill_stacks(struct store *s, const struct batch *batch, struct errmsg *err);
int spill_calls(struct store *s, const struct batch *batch, struct errmsg *err);

#endif
