/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where a report goes. */
#ifndef TALLY_REPORT_BASE_OUTPUT_H
#define TALLY_REPORT_BASE_OUTPUT_H

/* Standard output if path is NULL.  Opening may give NULL.  Closing fails if any write did. */
FILE *output_open(const char *path, struct errmsg *err);
int output_close(FILE *out, const char *path, struct errmsg *err);

/* Writes the prefix as it is, the text made harmless, and a newline. */
void output_line(FILE *out, const char *prefix, const char *text);

/* The words of a command line, with spaces between; interned. */
const char *output_command_line(int argc, char *const *argv);

/* For a name that the user did not give: whether it is free, or has our mark near its end. */
bool output_is_replaceable(const char *path, const char *mark);

#endif
