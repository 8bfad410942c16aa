/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One server's file of marks in a session directory, which one process at a time may hold. */
#ifndef TALLY_REPORT_COMMANDS_PUSH_LEDGER_H
#define TALLY_REPORT_COMMANDS_PUSH_LEDGER_H

#include "libdb/format/pushed.h"

struct ledger {
	const char *dir; /* of the sessions; interned */
	int folder, lock;
	char name[20];
	struct push_marks marks;
};

/* "server" is any text that tells it from others.  ledger_close() is needed whatever the result. */
int ledger_open(struct ledger *l, const char *dir, const char *server, struct errmsg *err);
void ledger_close(struct ledger *l);

/* The mark of the session that has these windows; zeroed if it has none. */
struct push_mark ledger_find(const struct ledger *l, const struct db_span *spans, size_t count);

/* Replaces that session's mark.  On success it is on disk. */
int ledger_enter(struct ledger *l, const struct db_span *spans, size_t count,
		 const struct push_mark *mark, struct errmsg *err);

#endif
