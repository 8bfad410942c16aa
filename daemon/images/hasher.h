/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Identifies files without holding up the drain.  A build-id, or a little code, is read at once.
 * A large file with no build-id gets a provisional image, under which its samples are counted while
 * it waits here to be hashed.
 */
#ifndef TALLY_DAEMON_IMAGES_HASHER_H
#define TALLY_DAEMON_IMAGES_HASHER_H

#include "daemon/images/image.h"
#include "libdb/session/writer.h"

#define HASHER_MAX_WAITING 16

/* A zeroed hasher is empty. */
struct hasher {
	struct hash_job {
		struct image *image; /* a reference */
		int fd;
		uint64_t start; /* of the ELF file within that */
		struct stat st;
	} waiting[HASHER_MAX_WAITING];
	size_t count;
};

/* A new reference to the image of the file, or NULL without memory.  Borrows fd. */
struct image *hasher_image(struct hasher *h, struct htable *images, const char *path, int fd,
			   uint64_t start, const struct stat *st);

/* Hashes those that wait now.  The pause may add more. */
void hasher_work(struct hasher *h, struct db_pause pause);

/* Leaves those that still wait without an identity. */
void hasher_close(struct hasher *h);

/* elfid_of_file(), with a pause now and then. */
int hasher_identify(int fd, uint64_t start, struct elfid *id, struct db_pause pause);

#endif
