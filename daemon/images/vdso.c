/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/images/vdso.h"

#include "libdb/cache/kept.h"
#include "libutil/os/procfs.h"

#define MAX_SIZE (64 << 10)

static struct {
	bool sought;
	const void *data;
	size_t size;
	struct elfid id;
} own;

static void note_vdso(UNUSED void *context, const struct region *region)
{
	if (strcmp(region->file.path, "[vdso]") != 0)
		return;
	own.data = (const void *)(uintptr_t)region->start;
	own.size = (size_t)(region->end - region->start);
	elfid_of_memory(own.data, own.size, &own.id);
}

static void keep_vdso(UNUSED const struct image *image, const struct session *session)
{
	struct kept_writer copy;

	if (kept_exists(session, &own.id, KEPT_BINARY) ||
	    kept_begin(&copy, session, &own.id, KEPT_BINARY) < 0)
		return;
	kept_add_bytes(&copy, own.data, own.size);
	kept_finish(&copy, 0);
}

struct image *vdso_image(struct htable *images, uint64_t address)
{
	struct db_image description = { .kind = DB_IMAGE_VDSO, .name = "[vdso]" };
	struct image *image;

	if (!own.sought)
		procfs_read_maps((uint32_t)getpid(), note_vdso, NULL);
	own.sought = true;
	/* A process of the other word size has another vdso. */
	if (address && (address > UINT32_MAX) == (sizeof(void *) == 8))
		description.id = own.id;
	image = image_find(images, &description);
	if (image && description.id.size)
		image->keep = keep_vdso;
	return image;
}

bool vdso_copy(const struct image *image, uint32_t tid, uint64_t start, uint64_t end,
	       struct rawelf *elf)
{
	bool is_own = image_describe(image).id.size;
	size_t size = is_own ? own.size : (size_t)MIN(end - start, MAX_SIZE);
	uint8_t *copy = malloc(size);

	if (copy && is_own) {
		memcpy(copy, own.data, size);
	} else if (!copy || procfs_read_memory(tid, start, copy, size) != size) {
		free(copy);
		return false;
	}
	elf->data = copy;
	elf->size = size;
	return true;
}
