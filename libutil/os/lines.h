/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads a text file line by line, however an editor saved it: with LF, CRLF or CR line ends, and
 * as UTF-8 with or without a byte-order mark, or as UTF-16 with one.
 */
#ifndef TALLY_LIBUTIL_OS_LINES_H
#define TALLY_LIBUTIL_OS_LINES_H

#define LINES_MAX_LENGTH (1 << 20)
#define LINES_UTF8_MARK "\xef\xbb\xbf"

struct lines {
	unsigned long number; /* of the line last returned, from 1 */
	int error; /* why reading ended: 0, -EILSEQ for data that is not text, or -errno */

	int fd;
	enum {
		LINES_BYTES,
		LINES_UTF16_LE,
		LINES_UTF16_BE
	} encoding;
	bool after_cr;
	struct buf line;
	size_t next, filled;
	unsigned char input[4096];
};

/* Takes over fd, which may be the -errno of a failed open.  Returns 0 or -errno. */
int lines_open(struct lines *lines, int fd);

/* The next line without its end, which the caller may change; NULL when there is no more. */
char *lines_next(struct lines *lines);

void lines_close(struct lines *lines);

#endif
