/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/os/log.h"

#include "libutil/os/clock.h"

#define QUIET_MS 500
#define PROGRESS_MS 100
#define ERASE_LINE "\r\033[K"

static const char *speaker = "tally";
static uint64_t next_progress_ms;
static bool shows_progress;

void log_as(const char *program)
{
	static char buffer[512];

	/* One write for each line, so that the lines of several programs do not mix. */
	setvbuf(stderr, buffer, _IOLBF, sizeof(buffer));
	speaker = program;
	next_progress_ms = clock_ms() + QUIET_MS;
}

void log_with_time(void)
{
	speaker = NULL;
}

static void print_time(void)
{
	time_t now = time(NULL);
	struct tm t = { 0 };

	gmtime_r(&now, &t);
	fprintf(stderr, "%d-%02d-%02dT%02d:%02d:%02dZ ", t.tm_year + 1900, t.tm_mon + 1, t.tm_mday,
		t.tm_hour, t.tm_min, t.tm_sec);
}

static void erase_progress(void)
{
	if (shows_progress)
		fputs(ERASE_LINE, stderr);
	shows_progress = false;
}

void log_progress(const char *doing, const char *what, size_t done, size_t all)
{
	char brief[32];

	if (doing && clock_ms() < next_progress_ms)
		return;
	erase_progress();
	if (doing) {
		next_progress_ms = clock_ms() + PROGRESS_MS;
		shows_progress = isatty(STDERR_FILENO);
	}
	if (shows_progress) {
		snprintf(brief, sizeof(brief), "%s", what);
		fprintf(stderr, "%s %zu of %zu: ", doing, done + 1, all);
		text_print(stderr, brief);
	}
	fflush(stderr);
}

void log_line(const char *format, ...)
{
	int saved_errno = errno;
	struct errmsg message;
	va_list args;

	va_start(args, format);
	errmsg_vset(&message, format, args);
	va_end(args);
	erase_progress();
	if (speaker)
		fprintf(stderr, "%s: ", speaker);
	else
		print_time();
	text_print(stderr, message.text);
	putc('\n', stderr);
	errno = saved_errno;
}

int log_result(int code, const struct errmsg *err)
{
	if (code >= 0)
		return 0;
	log_line("%s", err->text);
	return 1;
}
