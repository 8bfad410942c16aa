/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/image.h"

#include <sys/mman.h>

#include "libdb/cache/kept.h"
#include "libutil/os/path.h"
#include "report/base/memory.h"

const char *image_under_root(const struct search *search, const char *path)
{
	return search->root ? memory_intern_taken(path_join(search->root, path))
			    : memory_intern(path);
}

bool image_is_file(const struct db_image *recorded, const char *path)
{
	static const char *last_path;
	static struct elfid last_id;

	if (memory_intern(path) != last_path) {
		struct stat st;
		int fd = file_open_regular(AT_FDCWD, path, &st);

		last_path = memory_intern(path);
		last_id = (struct elfid){ 0 };
		if (fd >= 0) {
			elfid_of_file(fd, &last_id);
			close(fd);
		}
	}
	return last_id.size && elfid_equal(&last_id, &recorded->id);
}

const char *image_kept_path(const struct image *image, enum kept_kind kind)
{
	return memory_intern_taken(path_join(
		image->session_dir, kept_path(&image->recorded.id, (enum kept_kind)kind).text));
}

struct symbol *image_inlined(struct image *image, const char *name, struct source_line declared,
			     uint64_t address)
{
	struct {
		const char *name, *file;
		size_t line;
		struct symbol symbol;
	} key;

	memset(&key, 0, sizeof(key));
	key.name = name;
	key.file = declared.file;
	key.line = declared.line;
	key.symbol = (struct symbol){
		.name = name, .start = address, .end = address, .source = declared
	};
	return &UNIQUE(&image->inlined, key, symbol)->symbol;
}

const char *image_anchor(const struct image *image)
{
	const char *line =
		image->recorded.kind == DB_IMAGE_KERNEL ? image->recorded.sections : NULL;

	return line && text_starts_with(line, "0 ")
		       ? memory_intern_printf("%.*s", (int)strcspn(line + 2, "\n"), line + 2)
		       : NULL;
}

struct object *image_dwarf_object(const struct image *image)
{
	if (image->object && object_has_dwarf(image->object))
		return image->object;
	return image->debug && object_has_dwarf(image->debug) ? image->debug : NULL;
}

bool image_address(const struct image *image, uint64_t offset, uint64_t *address)
{
	*address = image->origin + offset;
	if (image->recorded.kind == DB_IMAGE_FILE || image->recorded.kind == DB_IMAGE_VDSO)
		return image->object && object_address_of(image->object, offset, address);
	return true;
}

void image_unload(struct image *image)
{
	image->is_folding_marked = false;
	symtab_free(&image->symbols);
	jitcode_free(&image->jit);
	object_close(image->object);
	object_close(image->debug);
	object_close(image->mini);
	object_close(image->shared);
	object_close(image->package);
	image->object = image->debug = image->mini = image->shared = image->package = NULL;
	intern_clear(&image->inlined);
	if (image->list.at)
		munmap((void *)(uintptr_t)image->list.at, image->list.left);
	image->list = cursor_over(NULL, 0);
}
