/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The patterns by which users choose names. */
#ifndef TALLY_REPORT_BASE_GLOB_H
#define TALLY_REPORT_BASE_GLOB_H

/* As fnmatch().  Names are any bytes, so "?" takes a byte, or else a character of UTF-8. */
bool glob_matches(const char *pattern, const char *name);

#endif
