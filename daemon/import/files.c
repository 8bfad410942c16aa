/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/import/files.h"

#include "daemon/images/mapped_file.h"
#include "daemon/images/vdso.h"
#include "libutil/os/clock.h"
#include "libutil/os/file.h"
#include "libutil/os/log.h"

#define VDSO "[vdso]"
#define NARROW_VDSO "[vdso32]" /* what perf calls that of a 32-bit process on a 64-bit kernel */

char *files_cached_path(const struct elfid *id, const char *name)
{
	const char *chosen = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
	struct elfid_text hex = elfid_hex(id);
	struct buf path = { 0 };

	if (!id->size || (!chosen && !home))
		return NULL;
	buf_printf(&path, "%s%s/.build-id/%.2s/%s/%s", chosen ? chosen : home,
		   chosen ? "" : "/.debug", hex.text, hex.text + 2, name);
	return buf_take(&path);
}

static bool holds(const char *path, const struct elfid *wanted)
{
	struct elfid id;
	struct stat st;
	int fd = path ? file_open_regular(AT_FDCWD, path, &st) : -1;
	bool found = fd >= 0 && elfid_of_file_quickly(fd, 0, &id) == 0 && elfid_equal(&id, wanted);

	if (fd >= 0)
		close(fd);
	return found;
}

static char *find_copy(const struct db_image *image)
{
	bool is_vdso = image->kind == DB_IMAGE_VDSO;
	char *cached;

	if (!is_vdso && holds(image->name, &image->id))
		return strdup(image->name);
	cached = files_cached_path(&image->id, is_vdso ? "vdso" : "elf");
	if (holds(cached, &image->id))
		return cached;
	free(cached);
	return NULL;
}

/* For a file with no recorded build-id.  False if it may not be the one that ran. */
static bool identify_by_inode(const struct recording *r, const struct file_ref *named,
			      struct elfid *id)
{
	struct mapped_file file;
	bool found;

	if ((!named->inode && !r->is_local) || !mapped_file_open(named, 0, 0, 0, &file))
		return false;
	found = (uint64_t)clock_timespec_ns(file.st.st_ctim) / NS_PER_MS <= r->end_wall_ms &&
		elfid_of_file(file.fd, id) == 0;
	close(file.fd);
	return found;
}

/* Whether the vdso is the one that this process has, which the collector knows how to read. */
static bool is_own_vdso(const struct files *f, const struct region *region, const struct elfid *id)
{
	struct image *image = vdso_image(f->binaries->images, region->start);
	struct elfid own = image ? image_describe(image).id : (struct elfid){ 0 };

	image_put(image);
	return own.size && (id->size ? elfid_equal(id, &own) : f->recording->is_local);
}

static bool describe(const struct files *f, struct recorded_file *item, const struct region *region,
		     const struct elfid *given)
{
	struct binary *binary = item->binary;
	const struct elfid *listed = header_build_id(&f->recording->header, region->file.path);
	struct db_image image = { .kind = binary->kind, .name = binary->path };
	struct file_ref named = region->file;

	image.id = given->size || !listed ? *given : *listed;
	image.kind = strcmp(binary->path, NARROW_VDSO) == 0 ? DB_IMAGE_VDSO : image.kind;
	named.path = binary->path;
	if (image.kind == DB_IMAGE_ANON ||
	    (binary->kind == DB_IMAGE_VDSO && is_own_vdso(f, region, &image.id)))
		return true;
	if (image.id.size)
		item->copy = find_copy(&image);
	else if (image.kind == DB_IMAGE_FILE && identify_by_inode(f->recording, &named, &image.id))
		item->copy = strdup(binary->path);
	else
		image.id = (struct elfid){ 0 };
	return binary_set_recorded(binary, &image, item->copy);
}

static bool is_narrow_vdso(const struct files *f, const struct region *region)
{
	return strcmp(region->file.path, VDSO) == 0 && region->start <= UINT32_MAX &&
	       strstr(f->recording->header.machine, "64");
}

bool files_identify(struct files *f, struct region *region, const struct elfid *id)
{
	struct file_ref *file = &region->file, numbered;
	struct buf key = { 0 };
	int number;

	if (is_narrow_vdso(f, region))
		file->path = NARROW_VDSO;
	buf_add_string(&key, file->path);
	buf_add_blob(&key, id->bytes, id->size);
	buf_add_varint(&key, file->device);
	buf_add_varint(&key, file->inode);
	buf_add_varint(&key, file->generation);
	number = ARRAY_RESERVE(f->items, f->count) ? intern_buf(&f->known, &key) : -1;
	buf_free(&key);
	if (number < 0)
		return false;
	/* Another machine's inodes mean nothing here, so our own number tells builds apart. */
	numbered = (struct file_ref){ .path = file->path, .generation = (uint32_t)number };
	if ((size_t)number == f->count) {
		struct recorded_file *item = &f->items[f->count++];

		*item = (struct recorded_file){ .binary = binary_find(f->binaries, &numbered) };
		if (!item->binary || (!item->binary->is_recorded && !describe(f, item, region, id)))
			return false;
	}
	*file = numbered;
	return true;
}

static void keep_copy(struct buildid_cache *cache, const struct recorded_file *item)
{
	struct stat st;
	int fd = file_open_regular(AT_FDCWD, item->copy, &st);

	if (fd < 0)
		return;
	buildid_cache_hold(cache, item->binary->image, fd, (struct file_slice){ 0 });
	close(fd);
	buildid_cache_work(cache, (struct db_pause){ 0 });
}

void files_keep(struct files *f, bool unwinds)
{
	const char *missing = NULL, *unknown = NULL;

	for (size_t i = 0; i < f->count; i++) {
		const struct recorded_file *item = &f->items[i];
		const struct image *image = item->binary ? item->binary->image : NULL;

		if (!image || !image->counted)
			continue;
		if (item->copy)
			keep_copy(&f->binaries->cache, item);
		else if (item->binary->kind == DB_IMAGE_FILE)
			*(image_describe(image).id.size ? &missing : &unknown) = item->binary->path;
	}
	buildid_cache_check(&f->binaries->cache, (struct db_pause){ 0 });
	if (unknown)
		log_line(
			"warning: %s has no build-id for %s, and perhaps others, so their code has "
			"no names; record with --buildid-mmap, or import where it was recorded",
			f->recording->name, unknown);
	if (missing && unwinds)
		log_line("warning: stacks are cut short in %s, and perhaps others, as the build "
			 "that ran is not here; run perf archive where it was recorded, unpack "
			 "that into ~/.debug, and import again",
			 missing);
}

void files_free(struct files *f)
{
	for (size_t i = 0; i < f->count; i++) {
		binary_put(f->items[i].binary);
		free(f->items[i].copy);
	}
	free(f->items);
	intern_clear(&f->known);
}
