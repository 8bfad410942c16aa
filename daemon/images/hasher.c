/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/images/hasher.h"

#include "libutil/os/file.h"

struct image *hasher_image(struct hasher *h, struct htable *images, const char *path, int fd,
			   uint64_t start, const struct stat *st)
{
	struct db_image description = { .kind = DB_IMAGE_FILE, .name = path };
	struct hash_job job = { .start = start, .st = *st };

	if (elfid_of_file_quickly(fd, start, &description.id) != -EAGAIN ||
	    h->count == HASHER_MAX_WAITING || (job.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0)
		return image_find(images, &description);
	job.image = image_provisional(images, &description);
	if (job.image)
		h->waiting[h->count++] = job;
	else
		close(job.fd);
	return image_get(job.image);
}

static bool take_pause(void *pause, UNUSED uint64_t hashed)
{
	db_pause(*(struct db_pause *)pause);
	return true;
}

int hasher_identify(int fd, uint64_t start, struct elfid *id, struct db_pause pause)
{
	return elfid_of_file_paced(fd, start, id, take_pause, &pause);
}

static void finish_first(struct hasher *h, const struct elfid *id)
{
	image_identify(h->waiting->image, id);
	image_put(h->waiting->image);
	close(h->waiting->fd);
	memmove(h->waiting, h->waiting + 1, --h->count * sizeof(*h->waiting));
}

void hasher_work(struct hasher *h, struct db_pause pause)
{
	for (size_t left = h->count; left; left--) {
		struct elfid id;

		if (hasher_identify(h->waiting->fd, h->waiting->start, &id, pause) < 0 ||
		    file_was_written(h->waiting->fd, &h->waiting->st))
			id = (struct elfid){ 0 };
		finish_first(h, &id);
	}
}

void hasher_close(struct hasher *h)
{
	while (h->count)
		finish_first(h, &(struct elfid){ 0 });
}
