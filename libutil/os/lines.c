/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/os/lines.h"

static bool fill(struct lines *l)
{
	ssize_t n;

	do
		n = read(l->fd, l->input, sizeof(l->input));
	while (n < 0 && errno == EINTR);
	if (n < 0)
		l->error = -errno;
	l->next = 0;
	l->filled = (size_t)MAX(n, 0);
	return n > 0;
}

static bool skip_mark(struct lines *l, const char *mark)
{
	if (l->filled < strlen(mark) || memcmp(l->input, mark, strlen(mark)) != 0)
		return false;
	l->next = strlen(mark);
	return true;
}

int lines_open(struct lines *l, int fd)
{
	*l = (struct lines){ .fd = fd, .error = MIN(fd, 0) };
	if (fd < 0 || !fill(l) || skip_mark(l, LINES_UTF8_MARK))
		return l->error;
	if (skip_mark(l, "\xff\xfe"))
		l->encoding = LINES_UTF16_LE;
	else if (skip_mark(l, "\xfe\xff"))
		l->encoding = LINES_UTF16_BE;
	return 0;
}

static int next_byte(struct lines *l)
{
	return l->next < l->filled || fill(l) ? l->input[l->next++] : EOF;
}

static int next_unit(struct lines *l)
{
	int first = next_byte(l), second;

	if (l->encoding == LINES_BYTES || first == EOF)
		return first;
	second = next_byte(l);
	if (second == EOF)
		return EOF;
	return l->encoding == LINES_UTF16_LE ? second << 8 | first : first << 8 | second;
}

/* Adds the UTF-16 character that starts with this unit, as UTF-8. */
static void add_wide(struct lines *l, unsigned c)
{
	if (c >= 0xd800 && c < 0xdc00)
		c = 0x10000 + ((c & 0x3ff) << 10 | ((unsigned)next_unit(l) & 0x3ff));
	text_encode(&l->line, c);
}

/* The fast way through the middle of a line. */
static void add_plain_run(struct lines *l)
{
	size_t start = l->next;

	while (l->next < l->filled && l->input[l->next] > '\r')
		l->next++;
	buf_add(&l->line, l->input + start, l->next - start);
}

char *lines_next(struct lines *l)
{
	int c;

	if (l->error)
		return NULL;
	c = next_unit(l);
	if (c == '\n' && l->after_cr)
		c = next_unit(l);
	if (c == EOF)
		return NULL;
	l->number++;
	buf_clear(&l->line);
	for (; c != EOF && c != '\n' && c != '\r'; c = next_unit(l)) {
		if (c == 0 || l->line.size > LINES_MAX_LENGTH) {
			l->error = -EILSEQ;
			return NULL;
		}
		if (c >= 0x80 && l->encoding != LINES_BYTES)
			add_wide(l, (unsigned)c);
		else
			buf_add_byte(&l->line, (uint8_t)c);
		if (l->encoding == LINES_BYTES)
			add_plain_run(l);
	}
	l->after_cr = c == '\r';
	buf_text(&l->line);
	if (l->line.failed)
		l->error = -ENOMEM;
	return l->error ? NULL : (char *)l->line.data;
}

void lines_close(struct lines *l)
{
	if (l->fd >= 0)
		close(l->fd);
	l->fd = -1;
	buf_free(&l->line);
}
