/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/commands/top/terminal.h"

#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <wchar.h>

#include "report/base/memory.h"

#define TAB_WIDTH 8
#define ESCAPE_DELAY_MS 100

static SCREEN *screen;
static int real_stderr, message_pipe;
static char last_message[512];
static volatile sig_atomic_t ending_signal;

static void note_signal(int number)
{
	ending_signal = number;
}

static void restore(void)
{
	if (!screen)
		return;
	endwin();
	delscreen(screen);
	screen = NULL;
	dup2(real_stderr, STDERR_FILENO);
	close(real_stderr);
	close(message_pipe);
}

int terminal_open(struct errmsg *err)
{
	static const int endings[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	int ends[2];

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return errmsg_set(err, -ENOTTY,
				  "--top needs a terminal; for plain text, use tallyctl --top");
	setlocale(LC_CTYPE, "");
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		sigaction(endings[i], &(struct sigaction){ .sa_handler = note_signal }, NULL);
	if (pipe2(ends, O_NONBLOCK | O_CLOEXEC) < 0)
		return errmsg_file(err, -errno, "cannot start the live view");
	screen = newterm(NULL, stdout, stdin);
	message_pipe = ends[0];
	real_stderr = dup(STDERR_FILENO);
	if (screen)
		dup2(ends[1], STDERR_FILENO);
	close(ends[1]);
	if (!screen || !tigetstr("cup")) {
		restore();
		return errmsg_set(err, -ENOTTY,
				  "this terminal cannot move its cursor, or is not known; set "
				  "TERM=vt100, or use tallyctl --top");
	}
	atexit(restore);
	cbreak();
	noecho();
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	return 0;
}

void terminal_close(void)
{
	restore();
	if (ending_signal) {
		signal(ending_signal, SIG_DFL);
		raise(ending_signal);
	}
}

int terminal_rows(void)
{
	return LINES;
}

void terminal_print(int row, enum terminal_style style, const char *text)
{
	int column = 0, most = COLS - (row == LINES - 1); /* the last cell would scroll */

	move(row, 0);
	attrset(style == TERMINAL_REVERSE ? A_REVERSE : style == TERMINAL_BOLD ? A_BOLD : A_NORMAL);
	for (size_t length; *text; text += MAX(length, 1)) {
		unsigned c;
		int width; /* -1 for what is shown as a question mark */

		length = text_decode(text, &c);
		if (c == '\t')
			width = TAB_WIDTH - column % TAB_WIDTH;
		else
			width = length && !text_is_control(c) ? wcwidth((wchar_t)c) : -1;
		if (column + abs(width) > most)
			break;
		if (c == '\t')
			printw("%*s", width, "");
		else
			addnstr(width < 0 ? "?" : text, width < 0 ? 1 : (int)length);
		column += abs(width);
	}
	printw("%*s", most - column, "");
}

void terminal_show(void)
{
	refresh();
}

static int translate(int key)
{
	static const int keys[][2] = { { KEY_UP, TERMINAL_UP },
				       { KEY_DOWN, TERMINAL_DOWN },
				       { KEY_PPAGE, TERMINAL_PAGE_UP },
				       { KEY_NPAGE, TERMINAL_PAGE_DOWN },
				       { KEY_HOME, TERMINAL_HOME },
				       { KEY_END, TERMINAL_END },
				       { KEY_BACKSPACE, TERMINAL_ERASE },
				       { '\b', TERMINAL_ERASE },
				       { 127, TERMINAL_ERASE },
				       { KEY_ENTER, '\n' },
				       { '\r', '\n' },
				       { KEY_RIGHT, '\n' },
				       { KEY_LEFT, TERMINAL_ESCAPE } };

	if (key == '\f')
		clearok(stdscr, TRUE);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (keys[i][0] == key)
			return keys[i][1];
	return key > 255 ? '\f' : key;
}

int terminal_wait(int fd, int ms)
{
	struct pollfd fds[] = { { STDIN_FILENO, POLLIN, 0 }, { fd, POLLIN, 0 } };
	int key = getch();

	if (key == ERR && !ending_signal) {
		poll(fds, ARRAY_SIZE(fds), ms);
		key = getch();
	}
	if (ending_signal || (fds[0].revents & (POLLHUP | POLLERR | POLLNVAL)))
		return TERMINAL_GONE;
	return key == ERR ? TERMINAL_NOTHING : translate(key);
}

const char *terminal_last_message(void)
{
	char text[4096], *last;
	ssize_t size;

	while ((size = read(message_pipe, text, sizeof(text) - 1)) > 0) {
		text[size - (text[size - 1] == '\n')] = 0;
		last = strrchr(text, '\n');
		last = last ? last + 1 : text;
		snprintf(last_message, sizeof(last_message), "%.500s",
			 strstr(last, ": ") ? strstr(last, ": ") + 2 : last);
	}
	return last_message;
}
