/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/images/buildid_cache.h"

#include "daemon/images/hasher.h"
#include "libdb/cache/kept.h"
#include "libutil/os/clock.h"
#include "libutil/os/log.h"
#include "libutil/os/path.h"

#define NEW_FOR_SECONDS (24 * 3600)
#define COPY_SLICE (1 << 20) /* between pauses */
#define MAX_SPARE (16 << 20) /* but for a run that keeps all */
#define MAX_SPARES (64 << 20)
#define PIN_NS (60 * NS_PER_SEC) /* for how long we may keep a file system from being unmounted */
#define SWEEP_NS (60 * NS_PER_SEC)

struct held {
	struct list link;
	struct image *image;
	int fd;
	struct file_slice slice; /* of that descriptor's file */
	struct stat st;		 /* of the original */
	struct stat at_path;	 /* of the file that was last found to be the image, at its path */
	bool is_spare, may_unmount;
	bool did_not_fit; /* while it was at its path */
	uint64_t sampled_at;
};

void buildid_cache_init(struct buildid_cache *k)
{
	*k = (struct buildid_cache){ 0 };
	list_init(&k->arrived);
	list_init(&k->held);
}

void buildid_cache_open(struct buildid_cache *k, const struct session *session, size_t max_open,
			bool keeps_all, bool wears)
{
	k->session = session;
	k->keeps_all = keeps_all && !wears;
	k->max_count = MAX(max_open, 2);
	k->max_spare_bytes = wears ? 0 : MIN(kept_quota(session) / 2, MAX_SPARES);
}

static bool is_recent(time_t then)
{
	time_t age = time(NULL) - then;

	return age >= -1 && age <= NEW_FOR_SECONDS;
}

/* "cp -p" leaves only the ctime new.  So does a package, but its files are replaced by renaming. */
bool buildid_cache_is_fresh(const struct buildid_cache *k, const char *path, const struct stat *st)
{
	bool is_packaged = text_starts_with(path, "/usr/") &&
			   !text_starts_with(path, "/usr/local/") &&
			   !text_starts_with(path, "/usr/src/");

	return is_recent(st->st_mtime) || (k->keeps_all && !is_packaged && is_recent(st->st_ctime));
}

static bool holds_image(int fd, uint64_t start, const struct db_image *image, struct db_pause pause)
{
	struct elfid id;

	return hasher_identify(fd, start, &id, pause) == 0 && elfid_equal(&id, &image->id);
}

static bool is_at_its_path(struct held *h, const struct db_image *image, struct db_pause pause)
{
	struct stat st;
	int fd = file_open_without_links(AT_FDCWD, image->name, &st);
	bool found;

	if (fd < 0)
		return false;
	found = (file_is_same(&st, &h->at_path) &&
		 clock_timespec_ns(st.st_ctim) == clock_timespec_ns(h->at_path.st_ctim)) ||
		(st.st_size >= h->st.st_size && holds_image(fd, 0, image, pause));
	if (found && st.st_ctime + 2 < time(NULL))
		h->at_path = st;
	close(fd);
	return found;
}

void buildid_cache_sweep(const struct buildid_cache *k, const struct htable *images)
{
	struct elfid *in_use = k->session ? calloc(images->count, sizeof(*in_use)) : NULL;
	size_t count = 0;

	if (!in_use)
		return;
	htable_for_each(node, images)
		in_use[count++] = image_describe(container_of(node, struct image, node)).id;
	kept_sweep(k->session, in_use, count);
	free(in_use);
}

bool buildid_cache_make_room(struct buildid_cache *k, const struct htable *images)
{
	uint64_t now = clock_ns();

	if (k->swept_at && now - k->swept_at <= SWEEP_NS)
		return false;
	k->swept_at = now;
	buildid_cache_sweep(k, images);
	return true;
}

static bool has_room(struct buildid_cache *k, const struct held *h, uint64_t to_spare)
{
	uint64_t size = h->slice.size + to_spare;

	return size <= kept_room(k->session, KEPT_BINARY) ||
	       (buildid_cache_make_room(k, h->image->table) &&
		size <= kept_room(k->session, KEPT_BINARY));
}

/* With "syncs", each slice is written out as it goes, so that the sync at the end is short. */
static int copy_file(const struct held *h, int to, bool syncs, struct db_pause pause)
{
	struct stat before;
	int result = fstat(h->fd, &before) < 0 ? -errno : 0;

	for (uint64_t at = 0; result == 0 && at < h->slice.size; at += COPY_SLICE) {
		result = file_copy(h->fd, h->slice.start + at, to, at,
				   MIN(h->slice.size - at, COPY_SLICE));
		if (syncs)
			sync_file_range(to, 0, 0,
					SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE);
		db_pause(pause);
	}
	return result == 0 && file_was_written(h->fd, &before) ? -ETXTBSY : result;
}

/* A stripped file has the identity of the whole one, which is the better to have. */
static bool is_kept(const struct buildid_cache *k, const struct held *h, const struct elfid *id)
{
	struct stat st;

	return fstatat(k->session->dir, kept_path(id, KEPT_BINARY).text, &st, 0) == 0 &&
	       (uint64_t)st.st_size >= h->slice.size;
}

/*
 * An old file that is still at its path is the least likely to be needed.  It gets only what leaves
 * half of the quota free, and goes without a word if that is too little.
 */
static void keep(struct buildid_cache *k, struct held *h, const struct db_image *image,
		 bool has_gone, struct db_pause pause)
{
	bool matters = has_gone || is_recent(h->st.st_mtime);
	struct kept_writer copy;
	int result = -EDQUOT;

	if (is_kept(k, h, &image->id) || (h->did_not_fit && !has_gone) ||
	    !holds_image(h->fd, h->slice.start, image, pause))
		return;
	if (has_room(k, h, matters ? 0 : kept_quota(k->session) / 2) &&
	    (result = kept_begin(&copy, k->session, &image->id, KEPT_BINARY)) == 0) {
		result = copy_file(h, copy.file.fd, true, pause);
		/* For telling whether a source file is newer. */
		futimens(copy.file.fd, (struct timespec[]){ h->st.st_atim, h->st.st_mtim });
		result = kept_finish(&copy, result);
	}
	h->did_not_fit = result < 0;
	if (result < 0 && matters && !k->said_full)
		log_line("cannot keep a copy of %s, which %s: %s", image->name,
			 has_gone ? "is not at that path any more"
				  : "will lose its names if it is rebuilt",
			 result == -EDQUOT ? BUILDID_CACHE_FULL : strerror(-result));
	k->said_full = matters ? result < 0 : k->said_full;
}

/* Returns whether it still needs watching. */
static bool look_at(struct buildid_cache *k, struct held *h, struct db_pause pause)
{
	struct db_image image = image_describe(h->image);
	bool stays;

	if (!image.id.size)
		return h->image->provisional;
	stays = is_at_its_path(h, &image, pause);
	if (!stays || k->keeps_all)
		keep(k, h, &image, !stays, pause);
	return stays;
}

static void let_go(struct buildid_cache *k, struct held *h)
{
	list_remove(&h->link);
	k->count--;
	k->spare_bytes -= h->is_spare ? h->slice.size : 0;
	close(h->fd);
	h->image->held = false;
	image_put(h->image);
	free(h);
}

static void make_spare(struct buildid_cache *k, struct held *h, struct db_pause pause)
{
	uint64_t size = h->slice.size;
	struct db_image image = image_describe(h->image);
	int spare;

	if (!buildid_cache_is_fresh(k, image.name, &h->st) || (size > MAX_SPARE && !k->keeps_all) ||
	    k->spare_bytes + size > k->max_spare_bytes || is_kept(k, h, &image.id))
		return;
	spare = path_open(k->session->dir, ".", O_RDWR | O_TMPFILE, 0600);
	if (spare < 0)
		return;
	h->is_spare = copy_file(h, spare, false, pause) == 0;
	close(h->is_spare ? h->fd : spare);
	h->fd = h->is_spare ? spare : h->fd;
	h->slice.start = h->is_spare ? 0 : h->slice.start;
	k->spare_bytes += h->is_spare ? size : 0;
}

static bool is_on_device_of(int dir, const char *path, const struct stat *file)
{
	struct stat st;

	return fstatat(dir, path, &st, 0) == 0 && st.st_dev == file->st_dev;
}

void buildid_cache_hold(struct buildid_cache *k, struct image *image, int fd,
			struct file_slice slice)
{
	struct held *h;

	if (!k->session || image->held || k->count == k->max_count ||
	    !(image->provisional || image_describe(image).id.size))
		return;
	h = calloc(1, sizeof(*h));
	if (!h || fstat(fd, &h->st) < 0 || (h->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0) {
		free(h);
		return;
	}
	if (h->st.st_ctime + 2 < time(NULL))
		h->at_path = h->st;
	h->slice = slice.size ? slice : (struct file_slice){ 0, (uint64_t)h->st.st_size };
	h->image = image_get(image);
	h->sampled_at = clock_ns();
	image->held = true;
	k->count++;
	list_append(&k->arrived, &h->link);
}

static struct held *first_of(struct list *list)
{
	return container_of(list_pop(list), struct held, link);
}

void buildid_cache_work(struct buildid_cache *k, struct db_pause pause)
{
	while (!list_empty(&k->arrived)) {
		struct held *h = first_of(&k->arrived);

		make_spare(k, h, pause);
		h->may_unmount = !h->is_spare && !is_on_device_of(AT_FDCWD, "/", &h->st) &&
				 !is_on_device_of(k->session->dir, ".", &h->st);
		list_append(&k->held, &h->link);
	}
	while (k->count > k->max_count / 4 * 3 + 1 && !list_empty(&k->held)) {
		struct held *h = first_of(&k->held);

		look_at(k, h, pause);
		let_go(k, h);
	}
}

void buildid_cache_check(struct buildid_cache *k, struct db_pause pause)
{
	uint64_t now = clock_ns();
	struct list stay[2]; /* those that have not been sampled lately, and those that have */

	list_init(&stay[0]);
	list_init(&stay[1]);
	buildid_cache_work(k, pause);
	while (!list_empty(&k->held)) {
		struct held *h = first_of(&k->held);

		if (h->image->live.samples)
			h->sampled_at = now;
		if (!look_at(k, h, pause) || (h->may_unmount && h->sampled_at + PIN_NS < now))
			let_go(k, h);
		else
			list_append(&stay[h->sampled_at == now], &h->link);
	}
	for (int i = 0; i < 2; i++)
		while (!list_empty(&stay[i]))
			list_append(&k->held, list_pop(&stay[i]));
}

void buildid_cache_close(struct buildid_cache *k)
{
	while (!list_empty(&k->arrived))
		let_go(k, first_of(&k->arrived));
	while (!list_empty(&k->held))
		let_go(k, first_of(&k->held));
}
