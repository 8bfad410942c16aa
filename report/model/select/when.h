/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Times as people write them, and as reports print them. */
#ifndef TALLY_REPORT_MODEL_SELECT_WHEN_H
#define TALLY_REPORT_MODEL_SELECT_WHEN_H

struct when {
	bool given;
	bool is_age;	/* "ms" is then before now, and otherwise after 1970 */
	bool is_offset; /* ...or after the start of the session */
	int64_t ms;

	/* For the end of a range that would be empty.  They are 0 where they do not apply. */
	int64_t day_end_ms; /* of a day with no time */
	int64_t next_ms;    /* when it comes round again */
};

/* Times without a zone are local.  What is left out is the latest that is not after "now_ms". */
int when_parse(const char *text, int64_t now_ms, struct when *when, struct errmsg *err);

int64_t when_now_ms(void);

/* These are interned. */
const char *when_local(uint64_t ms);  /* "2026-12-25 03:10:00" */
const char *when_zone(uint64_t ms);   /* of that local time, such as "CET" */
const char *when_iso(uint64_t ms);    /* "2026-12-25T02:10:00Z" */
const char *when_length(uint64_t ms); /* "1h05m" */

#endif
