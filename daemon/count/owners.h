/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Small numbers for the owners of samples, so that a row need not spell its owner out.  They last
 * only as long as the rows that use them, so a process that has gone leaves nothing here.
 */
#ifndef TALLY_DAEMON_COUNT_OWNERS_H
#define TALLY_DAEMON_COUNT_OWNERS_H

#include "libdb/format/counts.h"

#define OWNERS_MAX (1 << 15)

/* A zeroed set is empty. */
struct owners {
	struct htable table;
	struct owner **by_number;
	size_t bytes;
	struct buf scratch;
};

/* The owner's number; or -1 if it is new and may not be added, or memory has run out. */
int owners_number(struct owners *owners, const struct db_owner *owner, bool may_add);

/* The same for any bytes, and with no limit to their number. */
int owners_number_of(struct owners *owners, const struct buf *key, bool may_add);

struct cursor owners_encoded(const struct owners *owners, unsigned number);
void owners_clear(struct owners *owners);

#endif
