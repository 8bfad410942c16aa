/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/oprofile/cookies.h"

#include <sys/syscall.h>

#include "libutil/os/clock.h"

static int ask_kernel(uint64_t cookie, char *path, size_t size)
{
	long result;

#if !defined(SYS_lookup_dcookie)
	result = -1;
	errno = ENOSYS;
#elif __SIZEOF_LONG__ == 8 || defined(__x86_64__) || (defined(_ABIN32) && _MIPS_SIM == _ABIN32)
	result = syscall(SYS_lookup_dcookie, cookie, path, size);
#else
	/* In halves, as syscall() would move a 64-bit argument to an even register. */
	uint32_t halves[2] = { (uint32_t)cookie, (uint32_t)(cookie >> 32) };

	result = syscall(SYS_lookup_dcookie, halves[HOST_IS_BIG_ENDIAN],
			 halves[!HOST_IS_BIG_ENDIAN], path, size);
#endif
	return result < 0 ? -errno : (int)result;
}

/*
 * The path follows renames, and ends in " (deleted)" once the file has been replaced.  So whatever
 * is at the path is the file; and if nothing is, it is only what we have already seen of it.
 */
static void refresh(struct cookies *c, struct cookie *entry)
{
	char path[PATH_MAX] = "";
	struct stat st = { 0 };
	bool has_gone;

	if ((c->ask ? c->ask : ask_kernel)(entry->value, path, sizeof(path) - 1) <= 0)
		return;
	has_gone = stat(path, &st) < 0;
	sink_set_mapping(c->sink, &entry->whole_file,
			 &(struct region){ .file = { path, st.st_dev, st.st_ino, 0 } },
			 has_gone ? SINK_FILE_GONE : clock_timespec_ns(st.st_ctim));
}

struct mapping *cookies_find(struct cookies *c, uint64_t cookie)
{
	struct cookie *entry = &c->cache[hash_mix(cookie) % COOKIES_CACHED];

	if (entry->value != cookie || entry->round != c->round) {
		if (entry->value != cookie)
			sink_set_mapping(c->sink, &entry->whole_file, NULL, 0);
		entry->value = cookie;
		entry->round = c->round;
		refresh(c, entry);
	}
	return entry->whole_file;
}

size_t cookies_find_all(struct cookies *c, uint64_t also, const uint64_t *cookies, size_t count,
			struct mapping **mappings)
{
	uint64_t taken[COOKIES_CACHED] = { 0 };

	taken[hash_mix(also) % COOKIES_CACHED] = also;
	for (size_t i = 0; i < count; i++) {
		uint64_t *place = &taken[hash_mix(cookies[i]) % COOKIES_CACHED];

		mappings[i] = NULL;
		if (!cookies[i])
			continue;
		if ((*place && *place != cookies[i]) ||
		    !(mappings[i] = cookies_find(c, cookies[i])))
			return i;
		*place = cookies[i];
	}
	return count;
}

void cookies_free(struct cookies *c)
{
	for (size_t i = 0; i < COOKIES_CACHED; i++)
		sink_set_mapping(c->sink, &c->cache[i].whole_file, NULL, 0);
}
