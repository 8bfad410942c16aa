/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/image.h"

#include <sys/mman.h>

#include "libdb/cache/kept.h"
#include "libutil/os/path.h"
#include "report/base/memory.h"
#include "report/symbols/debugfile.h"
#include "report/symbols/elfsyms.h"
#include "report/symbols/folding.h"
#include "report/symbols/jit.h"
#include "report/symbols/kernel.h"
#include "report/symbols/locate.h"
#include "report/symbols/module.h"
#include "report/symbols/plt.h"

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

const char *image_kept_path(const struct image *image, int kind)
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

struct object *image_dwarf_object(const struct image *image)
{
	if (image->object && object_has_dwarf(image->object))
		return image->object;
	return image->debug && object_has_dwarf(image->debug) ? image->debug : NULL;
}

static bool needs_no_stubs(const struct image *image)
{
	uint64_t first, last;

	return image->wanted_count && image_address(image, image->wanted[0], &first) &&
	       image_address(image, image->wanted[image->wanted_count - 1], &last) &&
	       !plt_may_hold(image->object, first) && !plt_may_hold(image->object, last);
}

static void add_stubs(struct image *image)
{
	struct symtab stubs = { 0 };

	symtab_finish(&image->symbols);
	if (needs_no_stubs(image))
		return;
	plt_add(&stubs, image->object, &image->symbols);
	for (size_t i = 0; i < stubs.count; i++)
		symtab_add(&image->symbols, stubs.symbols[i]);
	symtab_free(&stubs);
}

static void load_binary(struct image *image, const struct search *search, bool wants_lines)
{
	struct object *object = image->object = locate_binary(image, search);

	if (!object)
		return;
	/* A full table may be only what "strip -x" has left. */
	if (!object_has_dwarf(object) &&
	    (wants_lines || !elfsyms_has_symtab(object) || debugfile_link(object, NULL)))
		image->debug = debugfile_find(image, search);
	if (!image->debug)
		image->mini = object_unpack(object_section_contents(object, ".gnu_debugdata"),
					    object->path);
	elfsyms_add(&image->symbols, object, object);
	if (image->debug || image->mini)
		elfsyms_add(&image->symbols, object, image->debug ? image->debug : image->mini);
	add_stubs(image);
	symtab_finish(&image->symbols);
	folding_mark(image);
}

void image_load(struct image *image, const struct search *search, bool wants_lines)
{
	if (image->loaded)
		return;
	image->loaded = true;
	switch (image->recorded.kind) {
	case DB_IMAGE_FILE:
	case DB_IMAGE_VDSO:
		load_binary(image, search, wants_lines);
		break;
	case DB_IMAGE_ANON:
		jit_load(image);
		break;
	case DB_IMAGE_KERNEL:
		kernel_load(image, search);
		break;
	case DB_IMAGE_MODULE:
		module_load(image, search);
		break;
	default:
		break;
	}
	symtab_finish(&image->symbols);
	if (wants_lines && image->recorded.kind == DB_IMAGE_MODULE && image->object &&
	    !object_has_dwarf(image->object))
		image->debug = debugfile_find(image, search);
	if (wants_lines && image_dwarf_object(image))
		image->shared = debugfile_find_shared(image_dwarf_object(image), search);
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
	symtab_free(&image->symbols);
	object_close(image->object);
	object_close(image->debug);
	object_close(image->mini);
	object_close(image->shared);
	image->object = image->debug = image->mini = image->shared = NULL;
	intern_clear(&image->inlined);
	if (image->list.at)
		munmap((void *)(uintptr_t)image->list.at, image->list.left);
	image->list = cursor_over(NULL, 0);
}
