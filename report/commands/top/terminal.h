/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The screen of the live view, through ncurses.  Only text and reverse video, for serial lines. */
#ifndef TALLY_REPORT_COMMANDS_TOP_TERMINAL_H
#define TALLY_REPORT_COMMANDS_TOP_TERMINAL_H

/* Beside these, a key is its character. */
enum terminal_key {
	TERMINAL_NOTHING = -1,
	TERMINAL_ESCAPE = 27,
	TERMINAL_UP = 256,
	TERMINAL_DOWN,
	TERMINAL_PAGE_UP,
	TERMINAL_PAGE_DOWN,
	TERMINAL_HOME,
	TERMINAL_END,
	TERMINAL_ERASE,
	TERMINAL_GONE, /* the terminal has hung up, or a signal has told us to end */
};

enum terminal_style {
	TERMINAL_PLAIN,
	TERMINAL_BOLD,
	TERMINAL_REVERSE
};

/* From now on standard error is captured, for terminal_last_message(). */
int terminal_open(struct errmsg *err);

/* Safe if it was never opened.  If a signal has told us to end, we now die of it. */
void terminal_close(void);

int terminal_rows(void);

/* Replaces a row with text of any kind, cut to its width. */
void terminal_print(int row, enum terminal_style style, const char *text);
void terminal_show(void);

/* Waits for a key, for something to read on fd, or for this long.  Returns the key, if any. */
int terminal_wait(int fd, int ms);

/* The last line of standard error; "" if there has been none. */
const char *terminal_last_message(void);

#endif
