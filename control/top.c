/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "control/top.h"

#include <poll.h>
#include <sys/socket.h>

#include "control/hot.h"
#include "libdb/format/live.h"
#include "libdb/session/client.h"
#include "libutil/os/clock.h"

#define REFRESH_MS 2000
#define MAX_IMAGES 20
#define MAX_FUNCTIONS 12

struct screen {
	struct hot hot;
	uint64_t missed;
};

static bool print_and_clear(struct screen *s, const char *session_dir, uint64_t ms)
{
	bool ok;

	printf("%" PRIu64 " samples in %u.%u s", s->hot.samples, (unsigned)ms / 1000,
	       (unsigned)ms / 100 % 10);
	if (s->missed)
		printf(", and %" PRIu64 " missed", s->missed);
	putchar('\n');
	ok = hot_print_images(&s->hot, MAX_IMAGES) &&
	     hot_print_functions(&s->hot, session_dir, MAX_FUNCTIONS);
	putchar('\n');
	hot_clear(&s->hot);
	s->missed = 0;
	return ok;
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
				if (r.count && !hot_add(&s->hot, hot_image(&s->hot, &r.image),
							r.offset, r.count))
					s->missed += r.count;
		live_close(&r);
	}
	return true;
}

int top_show(const char *session_dir, uint64_t duration_ms, struct errmsg *err)
{
	int fd = client_watch(session_dir, err);
	uint64_t end_ms = duration_ms ? clock_ms() + duration_ms : UINT64_MAX, began;
	struct screen screen = { 0 };
	bool running = fd >= 0, ok = true;

	while (running && (began = clock_ms()) < end_ms) {
		running = listen_until(fd, MIN(began + REFRESH_MS, end_ms), &screen);
		ok = print_and_clear(&screen, session_dir, clock_ms() - began);
		running &= ok && fflush(stdout) == 0;
	}
	if (fd >= 0)
		close(fd);
	return ok ? MIN(fd, 0) : errmsg_nomem(err);
}
