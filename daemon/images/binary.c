/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/images/binary.h"

#include "daemon/images/mapped_file.h"
#include "daemon/images/remote.h"
#include "daemon/images/vdso.h"
#include "daemon/images/zip.h"
#include "libutil/os/clock.h"
#include "libutil/os/file.h"

#define MAX_IDLE 256
#define WHOLE_SECONDS_NS (2 * NS_PER_SEC) /* the grain of file systems without nanoseconds */
#define DELETED " (deleted)"

void binaries_init(struct binaries *set, struct htable *images, const struct strlist *filter)
{
	*set = (struct binaries){ .images = images, .filter = filter };
	list_init(&set->idle);
	buildid_cache_init(&set->cache);
}

static void forget_oldest(struct binaries *set)
{
	struct binary *binary = container_of(list_pop(&set->idle), struct binary, idle);

	set->idle_count--;
	htable_remove(&set->table, &binary->node);
	image_put(binary->image);
	binary_put(binary->archive);
	free(binary);
}

void binaries_free(struct binaries *set)
{
	hasher_close(&set->hasher);
	buildid_cache_close(&set->cache);
	while (set->idle_count)
		forget_oldest(set);
	htable_clear(&set->table, NULL);
}

struct binary *binary_get(struct binary *binary)
{
	if (binary && !binary->refs++) {
		list_remove(&binary->idle);
		binary->set->idle_count--;
	}
	return binary;
}

void binary_put(struct binary *binary)
{
	if (!binary || --binary->refs)
		return;
	list_append(&binary->set->idle, &binary->idle);
	if (++binary->set->idle_count > MAX_IDLE)
		forget_oldest(binary->set);
}

/* Gives memory with no file its plain name. */
static enum db_image_kind classify(struct file_ref *file)
{
	const char *path = file->path;

	if (*path == '[') {
		*file = (struct file_ref){ .path = path };
		return strcmp(path, "[vdso]") == 0 ? DB_IMAGE_VDSO : DB_IMAGE_ANON;
	}
	if (*path && strcmp(path, "//anon") != 0 && !text_starts_with(path, "/dev/zero") &&
	    !text_starts_with(path, "/anon_hugepage") && !text_starts_with(path, "/SYSV"))
		return DB_IMAGE_FILE;
	*file = (struct file_ref){ .path = "anon" };
	return DB_IMAGE_ANON;
}

/* The length of the path without the note that the kernel adds for a file that was removed. */
static size_t own_length(const struct file_ref *file)
{
	struct stat st;

	if (!text_ends_with(file->path, DELETED) ||
	    (!remote_is(file->device, 0) && lstat(file->path, &st) == 0 &&
	     (!file->inode || st.st_ino == file->inode)))
		return strlen(file->path);
	return strlen(file->path) - strlen(DELETED);
}

/* A process under another root knows a listed file by another path. */
static bool is_listed(const struct strlist *filter, const char *path, const struct file_ref *file)
{
	struct stat st;

	for (size_t i = 0; i < filter->count; i++) {
		const char *listed = filter->items[i];

		if (strcmp(listed, path) == 0 ||
		    (*path == '/' && text_ends_with(listed, path) && stat(listed, &st) == 0 &&
		     st.st_ino == file->inode))
			return true;
	}
	return false;
}

struct binary *binary_find(struct binaries *set, const struct file_ref *named)
{
	struct file_ref file = *named;
	enum db_image_kind kind = classify(&file);
	size_t length = own_length(&file);
	uint64_t hash = hash_bytes(hash_mix(file.inode) + file.generation, file.path, length);
	struct binary *binary;

	htable_for_each_match(node, &set->table, hash) {
		binary = container_of(node, struct binary, node);
		if (binary->inode == file.inode && binary->device == file.device &&
		    binary->generation == file.generation &&
		    strncmp(binary->path, file.path, length) == 0 && !binary->path[length])
			return binary_get(binary);
	}
	binary = calloc(1, sizeof(*binary) + length + 1);
	if (!binary)
		return NULL;
	memcpy(binary->path, file.path, length);
	set->met++;
	binary->set = set;
	binary->refs = 1;
	binary->kind = kind;
	binary->may_be_generated = text_starts_with(binary->path, "/memfd:") ||
				   text_starts_with(binary->path, "/dev/shm/");
	binary->listed = is_listed(set->filter, binary->path, &file);
	binary->device = file.device;
	binary->inode = file.inode;
	binary->generation = file.generation;
	list_init(&binary->idle);
	htable_insert(&set->table, &binary->node, hash);
	return binary;
}

struct image *binary_image_unidentified(const struct binary *binary)
{
	return image_find(binary->set->images,
			  &(struct db_image){ .kind = binary->kind, .name = binary->path });
}

struct image *binary_image_if_unchanged(struct binary *binary, int64_t ctime_ns)
{
	return binary->ctime_ns == ctime_ns && !binary->is_racy ? image_get(binary->image) : NULL;
}

/* A file's time on the monotonic clock.  One in the future, as after a boot in 1970, gives 0. */
static uint64_t monotonic_time(struct timespec file_time, uint64_t now)
{
	uint64_t age = clock_read_ns(CLOCK_REALTIME) - (uint64_t)clock_timespec_ns(file_time);

	return age < now ? now - age : 0;
}

static bool is_unchanged(const struct binary *binary, const struct stat *st)
{
	return binary->ctime_ns == clock_timespec_ns(st->st_ctim) && binary->size == st->st_size;
}

/* How much later than its time of change a file may really have been written. */
static uint64_t time_grain(const struct stat *st)
{
	struct timespec tick = { 0, 10 * NS_PER_MS };

	clock_getres(CLOCK_REALTIME_COARSE, &tick);
	return st->st_ctim.tv_nsec ? (uint64_t)clock_timespec_ns(tick) : WHOLE_SECONDS_NS;
}

/*
 * Brings what is known of the contents up to date.  A file that has changed is known only from then
 * on, even if it holds what it did before: another build may have come and gone in between.
 */
static void examine(struct binary *binary, const struct mapped_file *file, uint64_t now)
{
	uint64_t changed_at = monotonic_time(file->st.st_ctim, now), grain = time_grain(&file->st);
	struct image *before = binary->image;
	bool changed = !before || !is_unchanged(binary, &file->st);

	if (changed || binary->is_racy) {
		binary->image =
			hasher_image(&binary->set->hasher, binary->set->images, binary->path,
				     file->fd, binary->slice.start, &file->st);
		changed |= binary->image != before;
		image_put(before);
	}
	if (changed) {
		binary->unsure_from = MAX(changed_at, binary->checked_at);
		binary->valid_from =
			MAX(binary->unsure_from,
			    before && !file->is_mapped ? MIN(changed_at + grain, now) : 0);
		binary->set->met += before != NULL;
		binary->set->has_fresh |= before || buildid_cache_is_fresh(&binary->set->cache,
									   binary->path, &file->st);
	}
	binary->is_racy = changed_at && now < changed_at + grain;
	binary->ctime_ns = clock_timespec_ns(file->st.st_ctim);
	binary->mtime_ns = clock_timespec_ns(file->st.st_mtim);
	binary->size = file->st.st_size;
	binary->checked_at = now;
	binary->seen_device = file->is_remote ? 0 : file->st.st_dev;
}

static bool is_at_its_path(const struct binary *binary, struct stat *st)
{
	return binary->seen_device && stat(binary_file(binary)->path, st) == 0 &&
	       st->st_dev == binary->seen_device && st->st_ino == binary->inode;
}

bool binary_surely_holds(const struct binary *binary, const struct image *image)
{
	struct stat st;

	return image == binary->image && !binary->is_racy && is_at_its_path(binary, &st) &&
	       is_unchanged(binary, &st);
}

bool binary_may_hold(const struct binary *binary, const struct image *image)
{
	struct stat st;

	return !image || !is_at_its_path(binary, &st) ||
	       (image == binary->image && !binary->is_racy && is_unchanged(binary, &st));
}

static bool open_mapped(const struct binary *binary, const struct mapping_use *seen,
			struct mapped_file *file)
{
	struct file_ref ref = { binary_file(binary)->path, binary->device, binary->inode,
				binary->generation };

	return mapped_file_open(&ref, binary->set->local ? seen->tid : 0, seen->start, seen->end,
				file);
}

/*
 * A new link, a new mode and a removal change a file's ctime too.  Its mtime counts instead where
 * nobody can have used "cp -p" on it, or where it is still mapped and still the same image.
 */
static bool only_mtime_counts(const struct binary *binary, const struct mapped_file *file,
			      const struct image *before)
{
	return file->certain && (file->is_program || !file->st.st_nlink ||
				 (file->is_mapped && binary->image == before));
}

static struct image *file_image(struct binary *binary, struct mapping_use *seen)
{
	const struct image *before = binary->image;
	uint64_t ran_at = seen->sampled_at;
	struct mapped_file file;

	if (!before || ran_at > binary->checked_at || ran_at < binary->unsure_from) {
		uint64_t now = clock_ns();

		/* One call instead of a dozen, for a program that is run over and over. */
		if (seen->mapped_at >= binary->valid_from && before && before->held &&
		    binary_surely_holds(binary, before)) {
			binary->checked_at = now;
		} else if (open_mapped(binary, seen, &file)) {
			examine(binary, &file, now);
			if (binary->image && !file.is_remote)
				buildid_cache_hold(&binary->set->cache, binary->image, file.fd,
						   binary->slice);
			close(file.fd);
			if (only_mtime_counts(binary, &file, before) &&
			    ran_at >= monotonic_time(file.st.st_mtim, now))
				return image_get(binary->image);
			if (!file.certain)
				ran_at = seen->mapped_at;
		} else if (seen->mapped_at > binary->checked_at) {
			return binary_image_unidentified(binary);
		}
	}
	if (binary->image && ran_at >= binary->valid_from)
		return image_get(binary->image);
	seen->ask_again = ran_at == seen->sampled_at && ran_at >= binary->unsure_from;
	return binary_image_unidentified(binary);
}

/* Without privileges, a memfd that a live process has not run as its program cannot be opened. */
void binary_resolve_kind(struct binary *binary, const struct mapping_use *seen)
{
	struct mapped_file file;
	bool is_generated;

	if (open_mapped(binary, seen, &file)) {
		is_generated = rawelf_read_header(&(struct rawelf){ .fd = file.fd }) == -ENOEXEC;
		close(file.fd);
	} else {
		is_generated = binary->set->local && procfs_live_process(seen->tid);
	}
	binary->kind = is_generated ? DB_IMAGE_ANON : binary->kind;
	binary->may_be_generated = false;
}

bool binary_set_recorded(struct binary *binary, const struct db_image *image, const char *copy)
{
	bool is_generated = binary->may_be_generated && !image->id.size;

	binary->may_be_generated = false;
	binary->kind = is_generated ? DB_IMAGE_ANON : image->kind;
	if (is_generated)
		return true;
	binary->is_recorded = true;
	binary->copy = copy;
	binary->image = image_find(binary->set->images, image);
	return binary->image;
}

static bool is_recorded(const struct binary *binary)
{
	return FULL_BUILD && binary->is_recorded;
}

/* Without a copy it reads as empty, so that a chain of frame pointers still leads through it. */
static bool open_recorded(const struct binary *binary, struct rawelf *elf)
{
	struct stat st;

	if (binary->copy)
		elf->fd = file_open_regular(AT_FDCWD, binary->copy, &st);
	return true;
}

struct image *binary_image(struct binary *binary, struct mapping_use *seen)
{
	if (is_recorded(binary))
		return image_get(binary->image);
	if (binary->may_be_generated)
		binary_resolve_kind(binary, seen);
	if (binary->kind == DB_IMAGE_FILE)
		return file_image(binary, seen);
	if (binary->kind == DB_IMAGE_VDSO)
		return vdso_image(binary->set->images, seen->start);
	return binary_image_unidentified(binary);
}

struct binary *binary_find_member(struct binary *zip, uint64_t offset,
				  const struct mapping_use *seen)
{
	struct binary *member = NULL;
	struct mapped_file file;
	struct file_slice slice;
	struct buf path = { 0 };

	if (zip->archive || is_recorded(zip) || !open_mapped(zip, seen, &file))
		return NULL;
	buf_printf(&path, "%s!/", zip->path);
	if (!file.is_remote &&
	    zip_find_member(file.fd, (uint64_t)file.st.st_size, offset, &slice, &path) &&
	    !path.failed)
		member = binary_find(zip->set, &(struct file_ref){ buf_text(&path), zip->device,
								   zip->inode, zip->generation });
	if (member) {
		member->archive = member->archive ? member->archive : binary_get(zip);
		member->slice = slice;
		member->listed |= zip->listed;
	}
	close(file.fd);
	buf_free(&path);
	return member;
}

/* A file that would take long to hash is taken to be the same if it has not been written. */
static bool still_holds(const struct binary *binary, const struct mapped_file *file)
{
	struct elfid id, wanted = image_describe(binary->image).id;

	if (is_unchanged(binary, &file->st))
		return true;
	if (elfid_of_file_quickly(file->fd, binary->slice.start, &id) == -EAGAIN)
		return binary->mtime_ns == clock_timespec_ns(file->st.st_mtim) &&
		       binary->size == file->st.st_size;
	return id.size && elfid_equal(&id, &wanted);
}

bool binary_open(const struct binary *binary, const struct image *image,
		 const struct mapping_use *seen, struct rawelf *elf)
{
	struct mapped_file file;

	*elf = (struct rawelf){ .fd = -1, .start = binary->slice.start };
	if (is_recorded(binary))
		return open_recorded(binary, elf);
	if (binary->kind == DB_IMAGE_VDSO)
		return vdso_copy(image, seen->tid, seen->start, seen->end, elf);
	if (!binary->image || image->key != binary->image->key || !open_mapped(binary, seen, &file))
		return false;
	if (still_holds(binary, &file))
		elf->fd = file.fd;
	else
		close(file.fd);
	return elf->fd >= 0;
}
