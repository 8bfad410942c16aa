/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Numbers as people type them. */
#ifndef TALLY_LIBUTIL_BASE_NUMBER_H
#define TALLY_LIBUTIL_BASE_NUMBER_H

/* The whole text as a number.  Base 0 takes decimal, or hex after 0x. */
bool number_parse(const char *text, int base, uint64_t *value);

/* As number_parse() with base 0, within limits.  "what" names the number in the message. */
int number_parse_range(const char *what, const char *text, uint64_t min, uint64_t max,
		       uint64_t *value, struct errmsg *err);

/* A duration such as 5, 0.25, 90s, 500ms, 5m or 2h, in milliseconds; from 1 ms to a year. */
int number_parse_duration(const char *what, const char *text, uint64_t *ms, struct errmsg *err);

/* A number of bytes such as 4096, 500K, 1.5MB or "2 GiB".  All of those count in 1024s. */
bool number_parse_size(const char *text, uint64_t *bytes);

#endif
