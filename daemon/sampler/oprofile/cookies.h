/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The legacy driver names files by cookies.  This turns them into binaries, and remembers some. */
#ifndef TALLY_DAEMON_SAMPLER_OPROFILE_COOKIES_H
#define TALLY_DAEMON_SAMPLER_OPROFILE_COOKIES_H

#include "daemon/collect/sink.h"

#define COOKIES_CACHED 256

struct cookies {
	struct sink *sink;

	/* Gives the path, with its length as the result; or -errno.  NULL asks the kernel. */
	int (*ask)(uint64_t cookie, char *path, size_t size);

	uint64_t round; /* files are checked for changes once in each */
	struct cookie {
		uint64_t value, round;
		struct mapping *whole_file;
	} cache[COOKIES_CACHED];
};

/* A mapping in which addresses are file offsets, valid until the next call; or NULL. */
struct mapping *cookies_find(struct cookies *c, uint64_t cookie);

/*
 * The mappings of several, which stay valid when "also" is then looked up; NULL for a cookie of 0.
 * Returns how many, from the first on, could be had.
 */
size_t cookies_find_all(struct cookies *c, uint64_t also, const uint64_t *cookies, size_t count,
			struct mapping **mappings);

void cookies_free(struct cookies *c);

#endif
