/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/checksum.h"

#include <zlib.h>

#include "libutil/config/config.h"
#include "libutil/os/clock.h"
#include "libutil/os/file.h"
#include "libutil/os/path.h"

#define SLOTS 4096

/*
 * The cache is one file of these.  One that is stale, torn or someone else's simply does not match.
 */
struct slot {
	uint64_t key;
	uint32_t crc, check;
};

static int open_cache(void)
{
	char *path = config_cache_dir();
	int dir = path ? path_make_dir(path, 0700) : -1;
	int fd = dir < 0 ? -1
			 : path_open(dir, "checksums", O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK,
				     0600);

	if (dir >= 0)
		close(dir);
	free(path);
	return fd;
}

static uint64_t key_of(const struct stat *st)
{
	const uint64_t meta[] = { st->st_dev, st->st_ino, (uint64_t)st->st_size,
				  (uint64_t)clock_timespec_ns(st->st_mtim),
				  (uint64_t)clock_timespec_ns(st->st_ctim) };

	return hash_bytes(0, meta, sizeof(meta));
}

static uint32_t check_of(const struct slot *slot)
{
	return hash_crc32(1, slot, offsetof(struct slot, check));
}

uint32_t checksum_of(const struct object *object, bool *was_cached)
{
	uint64_t key = key_of(&object->st), place = key % SLOTS * sizeof(struct slot);
	struct slot slot = { 0 };
	int fd = open_cache();

	*was_cached = fd >= 0 && file_read_at(fd, &slot, sizeof(slot), place) == 0 &&
		      slot.key == key && slot.check == check_of(&slot);
	if (!*was_cached) {
		struct cursor all = object_bytes(object, 0, UINT64_MAX);

		slot = (struct slot){ .key = key, .crc = (uint32_t)crc32_z(0, all.at, all.left) };
		slot.check = check_of(&slot);
		if (fd >= 0)
			file_write_at(fd, &slot, sizeof(slot), place);
	}
	if (fd >= 0)
		close(fd);
	return slot.crc;
}
