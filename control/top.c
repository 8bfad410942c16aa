/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "control/top.h"

#include <poll.h>
#include <sys/socket.h>

#include "libdb/format/live.h"
#include "libdb/session/client.h"
#include "libutil/os/clock.h"

#define REFRESH_MS 2000
#define MAX_ROWS 20

struct row {
	char *name;
	uint64_t samples;
};

struct screen {
	struct row *rows;
	size_t count;
	uint64_t samples, missed;
};

static bool add_samples(struct screen *s, const char *name, uint64_t samples)
{
	size_t i = 0;

	while (i < s->count && strcmp(s->rows[i].name, name) != 0)
		i++;
	if (i == s->count) {
		if (!ARRAY_RESERVE(s->rows, s->count) || !(s->rows[i].name = strdup(name)))
			return false;
		s->rows[s->count++].samples = 0;
	}
	s->rows[i].samples += samples;
	s->samples += samples;
	return true;
}

static int compare_rows(const void *a, const void *b)
{
	return COMPARE(((const struct row *)b)->samples, ((const struct row *)a)->samples);
}

static void print_and_clear(struct screen *s, uint64_t ms)
{
	array_sort(s->rows, s->count, sizeof(*s->rows), compare_rows);
	printf("%" PRIu64 " samples in %u.%u s", s->samples, (unsigned)ms / 1000,
	       (unsigned)ms / 100 % 10);
	if (s->missed)
		printf(", and %" PRIu64 " missed", s->missed);
	puts("\n  samples      % image");
	for (size_t i = 0; i < s->count; i++) {
		unsigned share = (unsigned)(1000 * s->rows[i].samples / MAX(s->samples, 1));

		if (i < MAX_ROWS) {
			printf("%9" PRIu64 " %4u.%u ", s->rows[i].samples, share / 10, share % 10);
			text_print(stdout, s->rows[i].name);
			putchar('\n');
		}
		free(s->rows[i].name);
	}
	putchar('\n');
	free(s->rows);
	*s = (struct screen){ 0 };
}

/* False once the collector has ended. */
static bool listen_until(int fd, uint64_t end_ms, struct screen *s)
{
	static uint8_t message[LIVE_MAX_MESSAGE];

	for (uint64_t now; (now = clock_ms()) < end_ms;) {
		struct live_reader r;
		ssize_t size;

		poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, (int)(end_ms - now));
		size = recv(fd, message, sizeof(message), MSG_DONTWAIT);
		if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
			return false;
		if (live_open(&r, message, (size_t)MAX(size, 0)))
			for (s->missed += r.lost; live_next(&r);)
				s->missed += add_samples(s, r.image.name, r.count) ? 0 : r.count;
		live_close(&r);
	}
	return true;
}

int top_show(const char *session_dir, uint64_t duration_ms, struct errmsg *err)
{
	int fd = client_watch(session_dir, err);
	uint64_t end_ms = duration_ms ? clock_ms() + duration_ms : UINT64_MAX, began;
	struct screen screen = { 0 };
	bool running = fd >= 0;

	while (running && (began = clock_ms()) < end_ms) {
		running = listen_until(fd, MIN(began + REFRESH_MS, end_ms), &screen);
		print_and_clear(&screen, clock_ms() - began);
		running &= fflush(stdout) == 0;
	}
	if (fd >= 0)
		close(fd);
	return MIN(fd, 0);
}
